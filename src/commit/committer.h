// A way to make staged rows visible.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "commit/context.h"
#include "model/check.h"

namespace partload::commit {

struct Replacement {
  std::string partition_id;
  uint64_t old_rows = 0;  // Summed over the shards.
  uint64_t new_rows = 0;
};

struct Swept {
  uint64_t directories = 0;
  bool whole = true;          // False if some may remain, on a node that could not be reached.
  uint64_t rows_unknown = 0;  // Of a commit that was given up: those that may be in the table.
};

// It works on one table at a time; a job with views calls it for each, sources first.
// It keeps no state: the journal does. Each method is safe to repeat, and to kill.
class Committer {
 public:
  virtual ~Committer() = default;

  // Its own prechecks, of which the first is "views".
  virtual std::vector<Check> Precheck(const Job& job, const cluster::Servers& servers,
                                      const Plan& plan) const = 0;

  // Why a stream should wait before it stages more, or "".
  virtual std::string Congestion(const Context& context) const = 0;

  // The names of what is staged for this replica now.
  virtual std::set<std::string> Staged(const Context& context, const ReplicaParts& group) const = 0;

  // The last step before the decision. Throws if the commit would be unsafe, or would get stuck.
  // No query sees what it does. Fills `replacements` before it may refuse them.
  virtual void Prepare(const Context& context, const std::vector<journal::PartRecord>& parts,
                       std::vector<Replacement>& replacements) const = 0;

  // Returns once every part of the decided commit is in the table, once, and is recorded so. With
  // `fresh`, the decision was made just now, so no attempt can be under way.
  virtual void Commit(const Context& context, bool fresh) const = 0;

  // Makes what is staged agree with the operator's answer about a part, before that is recorded.
  virtual void TakeAnswer(const Context& context, journal::PartRecord record,
                          bool attached) const = 0;

  // Removes what the job has staged, wherever it is. A node that is out of reach is only reported,
  // since `status` finds what remains.
  virtual Swept Sweep(const Context& context) const = 0;

  // For a commit that is about to be given up: its parts, each kAttached if it is in the table,
  // kStaged if it is not, and kIntent if that cannot be found out.
  virtual std::vector<journal::PartRecord> Outcome(const Context& context) const {
    return context.log.Parts();
  }

  // Undoes Prepare(), for a commit that is given up.
  virtual void Withdraw(const Context& /*context*/) const {}
};

}  // namespace partload::commit
