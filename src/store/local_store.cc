#include "store/local_store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "base/failpoint.h"
#include "base/file.h"
#include "base/parallel.h"
#include "store/delivery.h"
#include "store/local_proof.h"
#include "store/pacer.h"

namespace partload::store {
namespace {

void CopyPart(const Item& item, const std::string& to, Pacer& pacer) {
  MakeDirectories(to);
  for (const std::string& folder : item.contents->folders) MakeDirectories(to + "/" + folder);
  for (const PartFile& file : item.contents->files) {
    const File source = File::OpenToRead(item.source + "/" + file.path);
    const File copy = File::Create(to + "/" + file.path);
    while (const ssize_t count =
               TEMP_FAILURE_RETRY(sendfile(copy.fd(), source.fd(), nullptr, pacer.piece_bytes()))) {
      if (count < 0) throw SystemError("cannot write " + copy.name());
      pacer.Pass(count);
    }
  }
}

void VerifyPart(const Delivery& delivery, const Item& item, const std::string& path) {
  const Contents found = ReadContents(path);
  if (found == *item.contents) return;
  const auto differing = std::ranges::mismatch(item.contents->files, found.files).in1;
  const bool named = differing != item.contents->files.end();
  throw Damaged(delivery, item.name + (named ? "/" + differing->path : ""));
}

// Gives it the server's owner and modes, and starts writing it to disk.
void HandOver(const std::string& path, mode_t mode, const struct stat& owner) {
  const File file = File::Open(path, O_RDONLY | O_NOFOLLOW);
  if ((geteuid() == 0 && fchown(file.fd(), owner.st_uid, owner.st_gid) != 0) ||
      fchmod(file.fd(), mode) != 0) {
    throw SystemError("cannot set the owner and mode of " + path);
  }
  sync_file_range(file.fd(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

// With all the writes under way first, the file system commits its journal once, not once a file.
void HandOverAndSync(const Delivery& delivery, const std::string& inbox) {
  struct stat owner{};
  if (stat(delivery.detached.c_str(), &owner) != 0) {
    throw SystemError("cannot examine " + delivery.detached);
  }
  std::vector<std::string> paths;
  for (const Item& item : delivery.items) {
    const std::string root = inbox + "/" + item.name;
    for (const PartFile& file : item.contents->files) {
      HandOver(paths.emplace_back(root + "/" + file.path), 0640, owner);
    }
    for (const std::string& folder : item.contents->folders) {
      HandOver(paths.emplace_back(root + "/" + folder), 0750, owner);
    }
    HandOver(paths.emplace_back(root), 0750, owner);
  }
  InParallel(paths.size(), [&](size_t i) { File::OpenToRead(paths[i]).Sync(); }, 4);
}

void Publish(const Delivery& delivery, const std::string& inbox) {
  for (const Item& item : delivery.items) {
    const std::string staged = delivery.detached + "/" + item.name;
    if (!PathExists(staged)) {
      RenamePath(inbox + "/" + item.name, staged);
    } else if (ReadContents(staged) != *item.contents) {
      throw Error(ErrorKind::kOther, staged + " exists, with other contents");
    }
  }
  RemoveTree(inbox);
  SyncDirectory(delivery.detached);
}

// With `may_move`, the sources are renamed if they are on the folder's file system.
void DeliverLocally(const Delivery& delivery, bool may_move) {
  const std::string inbox = delivery.detached + "/" + delivery.inbox;
  struct statvfs disk{};
  if (statvfs(delivery.detached.c_str(), &disk) != 0) {
    throw SystemError("cannot examine " + delivery.detached);
  }
  const Detached::Space space = {disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize};
  if (space.free_bytes <
      delivery.bytes +
          FloorBytes(delivery.keep_free_bytes, delivery.server_keeps_free, space.total_bytes)) {
    throw NoRoom(delivery, space);
  }
  if (mkdir(inbox.c_str(), 0755) != 0) throw SystemError("cannot make " + inbox);

  Pacer pacer(delivery.bytes_per_second);
  std::vector<const Item*> copied;
  bool moved = false;
  try {
    for (const Item& item : delivery.items) {
      const std::string to = inbox + "/" + item.name;
      if (may_move && rename(item.source.c_str(), to.c_str()) == 0) {
        moved = true;
      } else {
        CopyPart(item, to, pacer);
        copied.push_back(&item);
      }
    }
    Failpoint("ship.copied");
    // A part that was renamed consists of the very files whose checksums we hold.
    for (const Item* item : copied) VerifyPart(delivery, *item, inbox + "/" + item->name);
    HandOverAndSync(delivery, inbox);
    Publish(delivery, inbox);
  } catch (const Error& error) {
    if (!moved) throw;
    RemoveTree(inbox);
    throw FinalError(error);  // The sources are gone.
  }
}

class LocalPartStore final : public PartStore {
 public:
  std::string name() const override { return "local"; }
  std::string description() const override { return "local copy"; }

  bool Reaches(Nodes& nodes, const Replica& replica) const override {
    return nodes.IsLocal(replica);
  }

  Finding Examine(const StoreCheck& check) const override {
    Finding finding = ExamineLocalFolder(check);
    // A named store stays the choice, so that its own failure is the one that is reported.
    check.nodes.SetLocal(check.replica, !finding.failure || check.named);
    return finding;
  }

  void Deliver(const Shipment& shipment) const override {
    // A rename cannot be paced, and the sync after it would write at full speed.
    const bool may_move = shipment.only_copy && shipment.bytes_per_second == 0;
    DeliverWithRetries(shipment, shipment.nodes.Here(),
                       [&](const Delivery& delivery) { DeliverLocally(delivery, may_move); });
  }
};

}  // namespace

const PartStore& LocalStore() {
  static const LocalPartStore store;
  return store;
}

}  // namespace partload::store
