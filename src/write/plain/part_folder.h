// A part's folder while it is written, and the checksums of its files.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/folder_writer.h"
#include "write/plain/city_hash.h"

namespace partload::write {

class PartFolder {
 public:
  explicit PartFolder(std::unique_ptr<FolderWriter> files) : files_(std::move(files)) {}

  uint64_t bytes() const { return bytes_; }

  // Writes a whole file that the checksums cover, or one that they leave out.
  void WriteChecked(const std::string& name, std::string_view bytes);
  void WriteUnchecked(const std::string& name, std::string_view bytes);
  // Adds to a file of frames, and records it once it is whole.
  void AppendFrames(const std::string& name, std::string_view frames);
  void AddCompressed(const std::string& name, const ChainedHash& stored, uint64_t plain_size,
                     Hash128 plain_hash);
  // Writes the checksums, and returns what FolderWriter::Finish() does.
  std::string Finish();

 private:
  const std::unique_ptr<FolderWriter> files_;
  std::map<std::string, std::string> entries_;  // Of checksums.txt, by file name.
  uint64_t bytes_ = 0;
};

}  // namespace partload::write
