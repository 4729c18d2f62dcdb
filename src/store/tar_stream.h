// Parts as a tar archive, made as it is read. It saves a process and a copy of every byte, and
// lets us name and pace the parts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "store/part_store.h"

namespace partload::store {

class TarStream {
 public:
  TarStream(const std::vector<Item>& items, size_t piece_bytes);

  uint64_t bytes() const;

  // The next piece, valid until the next call; empty at the end.
  std::string_view Next();

 private:
  struct Entry {
    std::string name;
    std::string source;  // Empty for a directory.
    uint64_t size = 0;
  };

  void QueueNextHeader();

  std::vector<Entry> entries_;
  size_t next_entry_ = 0;
  std::string queued_;  // Padding and headers that come before more of `file_`.
  File file_;
  uint64_t size_ = 0;
  uint64_t offset_ = 0;
  std::string buffer_;
};

// In GNU tar's format, which takes any length of name and size of file.
std::string TarHeader(const std::string& name, uint64_t size, bool directory);

}  // namespace partload::store
