#pragma once

#include <string>

#include "base/file.h"

namespace partload::worker {

// One run's temp folder, removed on destruction. Making one also removes abandoned ones.
class WorkDir {
 public:
  // An empty `parent` means the system's temp folder.
  explicit WorkDir(const std::string& parent);

  const std::string& path() const { return folder_.path(); }

 private:
  File lock_;
  TempDir folder_;
};

// Removes the temp folders that this user's killed runs left in `parent`, which is as above.
void RemoveAbandonedWorkDirs(const std::string& parent);

}  // namespace partload::worker
