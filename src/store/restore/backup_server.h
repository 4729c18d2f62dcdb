// --serve: answers ClickHouse as S3 would, with the backups in one folder.
#pragma once

#include <memory>
#include <string>

#include "model/options.h"

namespace partload::store {

// It answers only GET and HEAD, only for the objects of a backup, and only to requests that are
// signed with its secret. It listens from construction to destruction.
class BackupServer {
 public:
  static constexpr const char* kAccessKey = "partload";

  // `folder` has a directory of objects for each backup. Throws kUsage if it cannot listen.
  BackupServer(const RestoreOptions& options, std::string folder, uint64_t bytes_per_second);
  ~BackupServer();

  const std::string& url() const;  // Of the folder, for the servers.
  const std::string& secret() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace partload::store
