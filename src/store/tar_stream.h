// Parts as a tar archive, made as it is read. It saves a process and a copy of every byte, and
// lets us name and pace the parts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "store/part_store.h"

namespace partload::store {

// Unpacks the archive on its input. Large reads speed GNU tar up. Others have no such flags, and
// ignore the variable.
constexpr const char* kUnpackCommand = "TAR_OPTIONS='-B -b 256' tar -xmof -";

class TarStream {
 public:
  struct Entry {
    std::string name;
    bool directory = false;
    uint64_t size = 0;
    std::string source;     // The file's path, unless it is `held`.
    std::string_view held;  // These bytes outlive the stream.
  };

  TarStream(std::vector<Entry> entries, size_t piece_bytes);
  static std::vector<Entry> EntriesOf(const std::vector<Item>& items);

  uint64_t bytes() const;

  // The next piece, valid until the next call; empty at the end.
  std::string_view Next();

 private:
  void QueueNextHeader();

  std::vector<Entry> entries_;
  size_t next_entry_ = 0;
  std::string queued_;  // Padding and headers that come before more of `file_`.
  File file_;
  std::string_view held_;  // In place of `file_`.
  uint64_t size_ = 0;
  uint64_t offset_ = 0;
  std::string buffer_;
};

// In GNU tar's format, which takes any length of name and size of file.
std::string TarHeader(const std::string& name, uint64_t size, bool directory);

}  // namespace partload::store
