// One table's detached/ folder on one replica.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "store/shell/node.h"

namespace partload::store {

// Names are directories directly inside the folder. Each call is one round trip, however many
// names it has, and throws as Node::Run does. A folder that is missing or cannot be read is an
// error, never an empty listing.
class Detached {
 public:
  struct Move {
    std::string from;
    std::string to;
  };

  // `data_path` is the table's folder, as the server names it.
  Detached(Node& node, const std::string& data_path);

  // Whether the node shows the folder.
  bool Exists();

  std::vector<std::string> List();

  // Renames in order, each atomically and never over or into an existing `to`, then syncs the
  // folder. (Only an empty directory that appears at that very moment can be replaced.) An entry
  // of the result is true if this call made the move, false if `from` was missing. Anything else
  // throws.
  std::vector<bool> Rename(const std::vector<Move>& moves);

  // Makes each `to` a hard-linked copy of `from`, with the same owner. A `to` is complete or
  // absent, and is kept if it exists. Missing sources are skipped. Syncs.
  void Link(const std::vector<Move>& moves);

  // Makes an empty directory of each name that is missing.
  void MakeEmpty(const std::vector<std::string>& names);

  // Renames into this folder every directory of `other` whose name starts with `prefix`, and syncs
  // both. `other` must be on the same node and file system.
  void TakeFrom(const Detached& other, const std::string& prefix);

  // Missing names are no error.
  void Remove(const std::vector<std::string>& names);

  // Syncs the folder and the table's folder, which ATTACH does not.
  void Sync();

  // Syncs the table's active parts too, which REPLACE PARTITION does not.
  void SyncTable();

  // The checksums.txt of a part, which holds a hash of each of its files; "" if there is none.
  // The first takes a name in this folder, the second any part's path as the server names it.
  std::string ChecksumsOf(const std::string& name);
  std::string ChecksumsAt(const std::string& part_path);

  // When the table was created, as a text to compare; "" if that cannot be read.
  std::string TableBirth();

  // Copies a directory to the new local directory `local_path`.
  void Fetch(const std::string& name, const std::string& local_path);

  struct Space {
    uint64_t free_bytes = 0;
    uint64_t total_bytes = 0;
  };
  Space DiskSpace();

  // The folder as the node sees it, without a final '/'.
  const std::string& path() const { return path_; }

 private:
  // Runs `script` in the folder, stopping at its first failure, and returns its output.
  std::string RunInside(const std::string& action, Call call);

  // The file's bytes, or "" if it cannot be read.
  std::string ReadIfThere(const std::string& path);

  Node& node_;
  std::string path_;
};

}  // namespace partload::store
