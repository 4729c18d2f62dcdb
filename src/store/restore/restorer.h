// The statements that get parts into a staging table on one replica, and prove that they are whole.
#pragma once

#include <span>
#include <string>

#include "store/restore/backup_place.h"
#include "store/restore/staging_tables.h"

namespace partload::store {

// One thread at a time may call it. It never retries, and a table on which a step has failed must
// not be used again: a RESTORE is not rolled back, and may still be running.
class Restorer {
 public:
  // The plan and the replica outlive it.
  Restorer(const Plan& plan, const Secrets& secrets, const Replica& replica);

  cluster::Client& client() { return client_; }
  const BackupPlace& place() const { return *place_; }

  void Create(const StagingTable& table);
  // Offers the parts as a backup, has the server restore them, and takes the backup away again.
  void Restore(const StagingTable& table, std::span<const Item> items, uint64_t bytes_per_second);
  // Throws kTemporary unless the table holds exactly these parts, undamaged.
  void Verify(const StagingTable& table, std::span<const Item> items);

  // Of the table's disks, the one with the most room. Its `disk` is empty for object storage.
  Finding Room();
  uint64_t server_keeps_free() const { return server_keeps_free_; }  // After Room().

 private:
  // For a statement that is silent while it works through so many bytes.
  std::string SendSlow(const std::string& sql, uint64_t bytes, uint64_t bytes_per_second,
                       const Settings& parameters = {});
  std::string SendRestore(const StagingTable& table, uint64_t bytes, uint64_t bytes_per_second);

  const Plan& plan_;
  const Replica& replica_;
  const std::string password_;
  cluster::Client client_;
  const std::unique_ptr<BackupPlace> place_;
  uint64_t server_keeps_free_ = 0;
};

}  // namespace partload::store
