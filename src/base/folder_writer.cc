#include "base/folder_writer.h"

#include <filesystem>
#include <map>
#include <utility>

#include "base/file.h"

namespace partload {
namespace {

class LocalFolder final : public FolderWriter {
 public:
  LocalFolder(std::string path, int file_mode) : path_(std::move(path)), file_mode_(file_mode) {
    MakeDirectories(path_);
  }

  ~LocalFolder() override {
    std::error_code ignored;
    if (!finished_) std::filesystem::remove_all(path_, ignored);
  }

  void Append(const std::string& name, std::string_view bytes) override {
    File& file = files_[name];
    if (file.fd() < 0) file = File::Create(path_ + "/" + name, file_mode_);
    file.Write(bytes);
  }

  std::string Finish() override {
    files_.clear();
    finished_ = true;
    return path_;
  }

 private:
  const std::string path_;
  const int file_mode_;
  std::map<std::string, File> files_;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<FolderWriter> NewLocalFolder(std::string path, int file_mode) {
  return std::make_unique<LocalFolder>(std::move(path), file_mode);
}

}  // namespace partload
