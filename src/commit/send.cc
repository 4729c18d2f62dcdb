#include "commit/send.h"

#include <ctime>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "cluster/codes.h"
#include "commit/dedup.h"
#include "commit/settle.h"

namespace partload::commit {
namespace {

// Whether the server cannot have begun on it.
bool NeverBegan(const Error& error) {
  const int code = error.server_code();
  if (code == 0) return error.kind() != ErrorKind::kOutcomeUnknown;
  return code == cluster::kTooManyQueries || error.kind() == ErrorKind::kCheck;
}

void SendOne(const Context& context, cluster::Client& client, const Replica& replica,
             const Sender& sender, PartRecord& record, std::string& last_failure) {
  const Table& table = context.plan.layout.local;
  const int64_t clock = sender.deduplicates ? DedupClock(client, table, replica) : 0;
  const bool repeat = record.state == PartState::kIntent;
  if (repeat &&
      !(sender.deduplicates && WindowCovers(table, replica, record, clock, std::time(nullptr)))) {
    throw Unsettled(context, replica, record,
                    last_failure + ", and the table would not recognise a repeat");
  }
  ThrowIfInterrupted();
  if (!repeat) {
    record.state = PartState::kIntent;
    record.sent = std::time(nullptr);
    record.dedup_clock = clock;
    context.log.Save({record});
  }
  Failpoint("insert.intent");
  try {
    sender.send(client, record.part);
  } catch (const Error& error) {
    last_failure = error.message();
    if (!repeat && NeverBegan(error)) {
      record.state = PartState::kStaged;
      context.log.Save({record});
    }
    throw error.kind() == ErrorKind::kOutcomeUnknown ? error.As(ErrorKind::kTemporary) : error;
  }
  Failpoint("insert.replied");
  record.state = PartState::kAttached;
  context.log.Save({record});
  context.attached(1);
}

}  // namespace

void SendAll(const Context& context, Consignment& consignment, const Sender& sender) {
  const Replica& replica = consignment.shard->replicas.at(consignment.replica);
  cluster::Client client = context.servers.Connect(replica.endpoint);
  for (PartRecord& record : consignment.parts) {
    if (record.state == PartState::kAttached) continue;
    std::string last_failure = "an earlier run stopped during its INSERT";
    Retry(context.retry_policy(), "insert on " + replica.endpoint, context.notify,
          [&] { SendOne(context, client, replica, sender, record, last_failure); });
  }
}

}  // namespace partload::commit
