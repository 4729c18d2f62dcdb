// Takes the files of one folder as they are written, wherever that folder is.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace partload {

// For one thread at a time.
class FolderWriter {
 public:
  virtual ~FolderWriter() = default;

  // Adds to the file of this name, which the first call makes.
  virtual void Append(const std::string& name, std::string_view bytes) = 0;
  // Returns what the folder is known by. Nothing may be appended afterwards.
  virtual std::string Finish() = 0;
};

// Makes the directory `path`, by which it is known, and removes it unless it is finished.
std::unique_ptr<FolderWriter> NewLocalFolder(std::string path, int file_mode);

}  // namespace partload
