#include "commit/insert/send.h"

#include <ctime>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "cluster/codes.h"
#include "cluster/parts.h"
#include "commit/attach/names.h"
#include "commit/dedup.h"
#include "commit/insert/insert.h"
#include "commit/unsettled.h"

namespace partload::commit {
namespace {

// Whether the server cannot have written any of its rows.
bool WroteNothing(const Error& error, const Table& table) {
  const int code = error.server_code();
  if (code == 0) return error.kind() != ErrorKind::kOutcomeUnknown;
  if (code == cluster::kTooManyQueries || error.kind() == ErrorKind::kCheck) return true;
  // A table raises these before it writes a block, but a view or another shard may have its own.
  return (code == cluster::kTooManyParts || code == cluster::kQuotaExceeded) &&
         table.views.empty() && !table.distributed();
}

// Waits until the table shows what it will keep of an earlier INSERT. Before that, a repeat could
// land beside a part that Keeper lacks, and an operator could see rows that will go.
void AwaitOutcome(const Context& context, cluster::Client& client, const Replica& replica,
                  const journal::PartRecord& record) {
  const Table& table = context.plan.recipe.layout.local;
  for (const SteadyClock::time_point start = SteadyClock::now();; SleepFor(Duration(250))) {
    const bool running = client.IsRunning(QueryId(record.part));
    const bool checking = !running && table.replicated() &&
                          cluster::ReadReplicaState(client, replica.database, table.name).checking;
    if (!running && !checking) return;
    if (Since(start) < context.plan.access.patience.timeout) continue;
    if (checking) throw StillChecking(replica);
    throw Error(ErrorKind::kTemporary, "an earlier INSERT is still running on " + replica.endpoint);
  }
}

void SendOne(const Context& context, cluster::Client& client, const Replica& replica,
             journal::PartRecord& record, std::string& last_failure) {
  const Table& table = context.plan.recipe.layout.local;
  const bool repeat = record.state == journal::PartState::kIntent;
  if (repeat) AwaitOutcome(context, client, replica, record);
  std::string danger = WhyRepeatsAreUnsafe(context.plan, replica, client.profile());
  const int64_t clock = danger.empty() ? DedupClock(client, table, replica) : 0;
  if (repeat && danger.empty() &&
      !WindowCovers(table, replica, record, clock, std::time(nullptr))) {
    danger = "the table may not remember it";
  }
  if (repeat && !danger.empty()) {
    throw Unsettled(context.log.id(), replica, record.part,
                    last_failure + "; a repeat could double rows, since " + danger,
                    "look for its rows in the table");
  }
  ThrowIfInterrupted();
  if (!repeat) {
    record.state = journal::PartState::kIntent;
    record.sent = danger.empty() ? std::time(nullptr) : 0;
    record.dedup_clock = clock;
    context.log.Save({record});
  }
  Failpoint("insert.intent");
  try {
    SendInsert(context.plan, client, record.part, QueryId(record.part));
  } catch (const Error& error) {
    last_failure = error.message();
    if (!repeat && WroteNothing(error, table)) {
      record.state = journal::PartState::kStaged;
      context.log.Save({record});
    }
    throw error.kind() == ErrorKind::kOutcomeUnknown ? error.As(ErrorKind::kTemporary) : error;
  }
  Failpoint("insert.replied");
  record.state = journal::PartState::kAttached;
  context.log.Save({record});
  context.attached(1);
}

}  // namespace

void SendAll(const Context& context, ReplicaParts& group) {
  const Replica& replica = group.shard->replicas.at(group.replica);
  cluster::Client client = context.servers.Connect(replica.endpoint);
  for (journal::PartRecord& record : group.parts) {
    if (record.state == journal::PartState::kAttached) continue;
    std::string last_failure = "an earlier run stopped during its INSERT";
    Retry(context.retry_policy(), "insert on " + replica.endpoint, context.notify,
          [&] { SendOne(context, client, replica, record, last_failure); });
  }
}

}  // namespace partload::commit
