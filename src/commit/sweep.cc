#include "commit/sweep.h"

#include "base/error.h"
#include "commit/names.h"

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

size_t SweepJob(remote::Detached& detached, const std::string& job_id) {
  // The copy that a killed worker began may still be writing.
  constexpr int kMostRounds = 5;
  size_t removed = 0;
  for (int round = 0; round < kMostRounds; ++round) {
    const std::vector<std::string> names = FindLeftovers(detached.List())[job_id].names;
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

}  // namespace partload::commit
