#include "base/start_folder.h"

#include <unistd.h>

#include <filesystem>
#include <mutex>

#include "base/error.h"

namespace partload {
namespace {

std::mutex folder_left_mutex;
std::optional<std::string> folder_left;

}  // namespace

void MoveToRootFolder() {
  const std::lock_guard lock(folder_left_mutex);
  if (folder_left) return;
  std::error_code removed;
  const std::string folder = std::filesystem::current_path(removed).string();
  if (chdir("/") != 0) throw SystemError("cannot enter /");
  folder_left = removed ? "/" : folder;
}

std::optional<std::string> FolderLeft() {
  const std::lock_guard lock(folder_left_mutex);
  return folder_left;
}

}  // namespace partload
