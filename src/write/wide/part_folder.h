// A part's directory while it is written, and the checksums of its files.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "types/buffer.h"
#include "write/wide/city_hash.h"

namespace partload::write {

// Appends one LZ4 frame: a hash, the codec, two sizes, and the compressed bytes.
void AppendFrame(std::string_view bytes, types::Bytes& out);

class PartFolder {
 public:
  explicit PartFolder(std::string path);  // Makes the directory.

  const std::string& path() const { return path_; }
  uint64_t bytes() const { return bytes_; }

  // Writes a whole file that the checksums cover, or one that they leave out.
  void WriteChecked(const std::string& name, std::string_view bytes);
  void WriteUnchecked(const std::string& name, std::string_view bytes);
  // Records a file of frames that the caller has written.
  void AddCompressed(const std::string& name, const ChainedHash& stored, const ChainedHash& plain);
  // The last step.
  void WriteChecksums();

 private:
  const std::string path_;
  std::map<std::string, std::string> entries_;  // Of checksums.txt, by file name.
  uint64_t bytes_ = 0;
};

// As the engine makes a part's files. The folder around the part is private.
constexpr int kPartFileMode = 0666;

}  // namespace partload::write
