#include "seatunnel/setup_record.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/text.h"
#include "journal/journal.h"

namespace partload::seatunnel {

SetupRecord::SetupRecord(const std::string& state_dir, const std::string& key)
    : folder_(journal::StateDirOrDefault(state_dir) + "/setup/" + Fingerprint(key)) {
  MakeDirectories(folder_);
  SyncDirectory(ParentPath(folder_));
  SyncDirectory(ParentPath(ParentPath(folder_)));
  lock_ = File::Open(folder_ + "/lock", O_RDWR | O_CREAT);
  if (!lock_.TryLock())
    throw Error(ErrorKind::kLocked, "another process is running this job", "wait for it");
  if (!PathExists(folder_ + "/token")) Clear();
  token_ = ReadFile(folder_ + "/token");
}

void SetupRecord::Remove(const std::string& step) const {
  RemoveTree(PathOf(step));
  SyncDirectory(folder_);
}

void SetupRecord::Clear() {
  token_ = RandomHex(12);
  WriteFileDurably(folder_ + "/token", token_);
  for (const std::string& name : ListDirectory(folder_)) {
    if (name != "lock" && name != "token") RemoveTree(folder_ + "/" + name);
  }
}

}  // namespace partload::seatunnel
