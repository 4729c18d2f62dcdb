#include "commit/unsettled.h"

#include <fmt/core.h>

#include "base/units.h"

namespace partload::commit {

Error StillChecking(const Replica& replica) {
  return {ErrorKind::kTemporary,
          replica.endpoint + " has yet to check some of its parts against Keeper",
          "it does that five minutes after a commit lost Keeper; then run the same command again"};
}

Error Unsettled(const std::string& job_id, const Replica& replica, const StagedPart& part,
                const std::string& cause, const std::string& how_to_look) {
  return {
      ErrorKind::kMismatch,
      fmt::format("cannot tell whether {} ({}) is in the table on {}: {}", part.name,
                  FormatCount(part.rows, "row"), replica.endpoint, cause),
      fmt::format("{0}\nthen record the answer with one of\n"
                  "  partload resume {1} --attached {2}\n  partload resume {1} --not-attached {2}",
                  how_to_look, job_id, part.name)};
}

}  // namespace partload::commit
