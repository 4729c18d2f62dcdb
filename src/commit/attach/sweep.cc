#include "commit/attach/sweep.h"

#include <algorithm>

#include "base/error.h"
#include "commit/attach/names.h"
#include "store/probe.h"

namespace partload::commit {

std::map<std::string, Leftovers> FindLeftovers(const std::vector<std::string>& listing) {
  const Listing index(listing);
  std::map<std::string, Leftovers> jobs;
  for (const std::string& name : listing) {
    const std::optional<StagedName> staged = StagedName::Parse(name);
    if (!staged) continue;
    Leftovers& leftovers = jobs[staged->job_id];
    if (name == KeptName({.name = staged->ToString()})) {
      leftovers.committing = true;
      for (std::string& renamed : index.Renamed(staged->ToString())) {
        leftovers.names.push_back(std::move(renamed));
      }
    }
    leftovers.names.push_back(name);
  }
  return jobs;
}

namespace {

size_t SweepFolder(store::Detached& detached, const std::string& job_id) {
  // The copy that a killed worker began may still be writing.
  constexpr int kMostRounds = 5;
  size_t removed = 0;
  for (int round = 0; round < kMostRounds; ++round) {
    const std::vector<std::string> listing = detached.List();
    std::vector<std::string> names = FindLeftovers(listing)[job_id].names;
    std::ranges::copy_if(listing, std::back_inserter(names), store::IsAbandonedProbe);
    if (names.empty()) return removed;
    try {
      detached.Remove(names);
      detached.Sync();
      removed += names.size();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOther || round + 1 == kMostRounds) throw;
    }
  }
  throw Error(ErrorKind::kTemporary, "something is still writing to " + detached.path());
}

}  // namespace

size_t SweepJob(store::Node& node, const Replica& replica, const std::string& job_id) {
  store::Detached in_use(node, replica.data_path);
  size_t removed = SweepFolder(in_use, job_id);
  for (const Disk& disk : replica.disks) {
    if (disk.data_path == replica.data_path) continue;
    // No part can have gone to a disk that the node does not show, as when no --path-map covers it.
    store::Detached other(node, disk.data_path);
    if (other.Exists()) removed += SweepFolder(other, job_id);
  }
  return removed;
}

}  // namespace partload::commit
