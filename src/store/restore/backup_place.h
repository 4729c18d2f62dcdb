// Where a backup lies while a server restores it: in the folder that --serve serves, or in a
// bucket.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "store/restore/backup.h"
#include "store/restore/backup_server.h"

namespace partload::store {

// Once for each run, before its secrets go to the workers: adds what NewBackupPlace() needs to
// them. With --serve it returns the server, which must live as long as parts are staged; else null.
std::unique_ptr<BackupServer> OpenBackupPlace(const ShipOptions& options, Secrets& secrets,
                                              const std::string& work_dir);

// One thread at a time may call it.
class BackupPlace {
 public:
  virtual ~BackupPlace() = default;

  virtual void Offer(const std::string& backup, std::span<const BackupObject> objects,
                     uint64_t bytes_per_second) = 0;
  // Also after an Offer() that failed.
  virtual void Withdraw(const std::string& backup, std::span<const BackupObject> objects) = 0;

  // What follows RESTORE ... FROM. It may hold secret().
  virtual std::string Source(const std::string& backup) const = 0;
  virtual std::string secret() const = 0;

  virtual std::string url() const = 0;  // Where the servers connect.
  // What to check when they cannot fetch from there.
  virtual std::string advice() const = 0;
};

std::unique_ptr<BackupPlace> NewBackupPlace(const Access& access, const Secrets& secrets);

}  // namespace partload::store
