// A server's parts in some partitions at one moment, and what a commit concludes from them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/parts.h"
#include "journal/job_log.h"

namespace partload::commit {

// How many active parts partload lets a partition have: three quarters of the number at which the
// server starts to slow or refuse other people's INSERTs.
struct PartLimit {
  uint64_t parts = 0;             // 0 means no limit.
  uint64_t large_part_bytes = 0;  // The server exempts a partition whose average part is larger.

  static PartLimit Of(const Table& table, const Replica& replica);
};

class ServerParts {
 public:
  explicit ServerParts(const std::vector<cluster::ServerPart>& parts);

  int64_t LastBlock(const std::string& partition_id) const;  // -1 if it has no parts.

  // How many of the first of `parts` fit under the limit.
  size_t Room(std::span<const journal::PartRecord> parts, const PartLimit& limit) const;

  // The first of these attached parts that the server does not have with the rows it was built
  // with. A merge may hide one, and then it is given the benefit of the doubt.
  std::optional<journal::PartRecord> FirstMissing(std::span<const journal::PartRecord> parts) const;

  // Whether the server has this very part, which it knows by its UUID. With `or_merged`, a merge
  // that may have taken the part in counts too.
  bool Holds(const journal::PartRecord& record, bool or_merged) const;

  // The first of these parts that the server has twice.
  std::optional<journal::PartRecord> FirstDoubled(std::span<const journal::PartRecord> parts) const;

 private:
  const std::vector<cluster::ServerPart>& In(const std::string& partition_id) const;

  std::map<std::string, std::vector<cluster::ServerPart>> partitions_;
};

std::set<std::string> PartitionsOf(std::span<const journal::PartRecord> parts);

}  // namespace partload::commit
