#include "commit/move/move.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "base/quote.h"
#include "commit/attach/server_parts.h"
#include "commit/dedup.h"
#include "commit/move/evidence.h"
#include "commit/move/recovery.h"
#include "commit/unsettled.h"
#include "model/definition.h"
#include "store/restore/staging_tables.h"

namespace partload::commit {
namespace {

using journal::PartRecord;
using journal::PartState;

std::string NotMovedNote(const PartRecord& record) {
  return fmt::format("not moved {} {}", record.part.name, record.part.replica);
}

bool IsMoved(const PartRecord& record) { return record.state == PartState::kAttached; }

// Each staging table's parts, in input order.
std::vector<std::vector<PartRecord>> ByStagingTable(const std::vector<PartRecord>& parts) {
  std::vector<std::vector<PartRecord>> tables;
  for (const PartRecord& record : parts) {
    if (tables.empty() || tables.back()[0].part.staging_table != record.part.staging_table)
      tables.emplace_back();
    tables.back().push_back(record);
  }
  return tables;
}

// What the server showed at one look.
struct MoveSighting {
  bool running = false;
  bool behind = false;
  Backlog backlog;
  WaitingParts waiting;
  std::vector<cluster::ServerPart> parts;
  ServerTime time;
};

// Empties one staging table. Its parts go one by one, and each leaves the staging table before the
// next is sent, so only the first that is still there can be in doubt.
class Mover {
 public:
  Mover(const Context& context, const Replica& replica, const Table& table,
        std::vector<PartRecord>& parts, MoveOptions options)
      : context_(context),
        replica_(replica),
        table_(table),
        parts_(parts),
        options_(options),
        client_(context.servers.Connect(replica.endpoint)),
        id_(parts[0].part.staging_table),
        staging_{replica.database, id_} {}

  // Finds out what earlier tries did. Afterwards, each part that is not recorded can be sent.
  void Settle() {
    has_table_ = false;
    for (const store::StagingTable& found : store::ListStagingTables(client_, id_)) {
      if (found.database != replica_.database || found.FirstName() != id_) continue;
      staging_ = found;
      has_table_ = true;
    }
    if (staging_.marked() && !table_.replicated()) Mark();
    const std::map<std::string, std::string> notes = context_.log.Notes();
    const MoveSighting seen = LookWhenQuiet();
    bool reached = staging_.marked() || !has_table_;
    for (PartRecord& record : parts_) {
      const bool answered =
          record.state == PartState::kStaged && notes.contains(NotMovedNote(record));
      MoveFacts facts = FactsOf(record, seen);
      facts.tried = (reached || !facts.staged) && (staging_.marked() || !has_table_) && !answered;
      facts.tried |= facts.held;
      if (Resolve(record, facts)) continue;
      record.doubted = table_.replicated() && (facts.tried || answered);
      // A repeat is safe by the first statement's moment. Any other counts from its own.
      if (!(facts.tried && facts.deduplicates)) record.sent = 0;
      // The ledger does not say which parts were moved, and a restart can bring them back.
      reached = !table_.replicated() && !context_.request.ledger_table.empty() && reached;
    }
  }

  void MoveRest() {
    std::vector<PartRecord> rest;
    std::ranges::copy_if(parts_, std::back_inserter(rest), std::not_fn(IsMoved));
    if (rest.empty()) return;
    RecordIntent(WaitForRoom(rest));
    if (!staging_.marked()) Mark();
    for (PartRecord& record : parts_) {
      if (IsMoved(record)) continue;
      Send(record);
      Confirm(record);
    }
  }

 private:
  std::vector<cluster::ServerPart> PartsOfTable(std::span<const PartRecord> records) {
    return cluster::ListParts(client_, replica_.database, table_.name, PartitionsOf(records));
  }

  // Whatever became of it, the next try settles that first.
  void Run(const cluster::Statement& statement) {
    try {
      client_.Execute(statement);
    } catch (const Error& error) {
      const bool refused = error.kind() == ErrorKind::kOther && error.server_code() != 0;
      throw refused || error.kind() == ErrorKind::kOutcomeUnknown ? error.As(ErrorKind::kTemporary)
                                                                  : error;
    }
  }

  void Mark() {
    const store::StagingTable marked = staging_.Marked();
    Run({.sql = fmt::format("RENAME TABLE {} TO {}", staging_.Sql(), marked.Sql())});
    staging_ = marked;
    Failpoint("move.marked");
  }

  MoveSighting LookWhenQuiet() {
    const SteadyClock::time_point start = SteadyClock::now();
    std::optional<int64_t> log_index;
    bool pulled = false;
    for (int round = 1;; ++round) {
      MoveSighting seen = {.running = client_.IsRunning(id_)};
      if (!seen.running && table_.replicated()) {
        seen.backlog = ReadBacklog(client_, replica_.database, table_.name);
        if (!log_index) log_index = seen.backlog.log_index;
        seen.behind = !pulled || seen.backlog.checking || seen.backlog.attaching;
        // It counts from the next round, since entries join the queue just after the pointer has
        // moved. A log without entries has the index 0 too.
        pulled = seen.backlog.pulled > *log_index || (*log_index == 0 && round > 10);
      }
      if (!seen.running && !seen.behind) {
        seen.waiting = ListWaitingParts(client_, id_);
        seen.parts = PartsOfTable(parts_);
        seen.time = ReadServerTime(client_);
        return seen;
      }
      if (Since(start) > context_.plan.access.patience.timeout) {
        if (seen.backlog.checking) throw StillChecking(replica_);
        throw Error(
            ErrorKind::kTemporary,
            replica_.endpoint + (seen.running ? " is still running the commit's last statement"
                                              : " has yet to catch up with its replication log"));
      }
      SleepFor(Duration(std::min(20 * round, 500)));
    }
  }

  MoveFacts FactsOf(const PartRecord& record, const MoveSighting& seen) const {
    const auto waiting = seen.waiting.find({staging_.name, record.part.partition_id});
    const bool staged = waiting != seen.waiting.end();
    if (staged && waiting->second.uuid != record.part.uuid && !IsMoved(record))
      throw Ask(record, "its staging table holds something else");
    const int64_t since = std::max(record.sent, staged ? waiting->second.written : 0);
    return {.replicated = table_.replicated(),
            .recorded = IsMoved(record),
            .has_table = has_table_,
            .staged = staged,
            .busy = seen.running || seen.behind,
            .held = ShowsPart(seen.parts, record, !table_.replicated()),
            .hidden = MayHidePart(seen.parts, record, Cancels()) ||
                      seen.backlog.awaited.contains(record.part.partition_id),
            .restarted = seen.time.started >= since,
            .deduplicates =
                table_.replicated() &&
                WindowCovers(table_, replica_, record, seen.backlog.log_index, seen.time.now),
            .lost_parts = seen.backlog.lost_parts};
  }

  bool Cancels() const {
    return table_.engine.find("Collapsing") != std::string::npos ||
           table_.engine.find("Summing") != std::string::npos;
  }

  // Returns whether the part is in the table; if not, it can be sent.
  bool Resolve(PartRecord& record, const MoveFacts& facts) {
    const MoveStep step = NextMoveStep(facts);
    PARTLOAD_CHECK(step != MoveStep::kWait);
    if (step == MoveStep::kSend) return false;
    if (step != MoveStep::kAsk) {
      Finish(record, step == MoveStep::kDrop);
      return true;
    }
    if (!facts.staged) throw Ask(record, "it has gone from its staging table");
    if (facts.accepted) throw Ask(record, "the server accepted it, but does not show it");
    throw Ask(record,
              table_.replicated()
                  ? "a merge may have taken it in, and the server may not drop a repeat"
                  : "the server restarted during the commit, and a merge may have taken it in");
  }

  Error Ask(PartRecord record, const std::string& cause) const {
    // The answer goes to the copy whose intent is recorded.
    record.state = PartState::kIntent;
    context_.log.Save({record});
    return Unsettled(context_.log.id(), replica_, record.part, cause,
                     fmt::format("on that server, look in {} for the rows of\n  SELECT * FROM {} "
                                 "WHERE _partition_id = {}",
                                 SqlName(replica_.database, table_.name), staging_.Sql(),
                                 SqlString(record.part.partition_id)));
  }

  ServerParts WaitForRoom(const std::vector<PartRecord>& rest) {
    const PartLimit limit = options_.pace ? PartLimit::Of(table_, replica_) : PartLimit{};
    const SteadyClock::time_point start = SteadyClock::now();
    for (int round = 0;; ++round) {
      ServerParts listed(PartsOfTable(rest));
      const size_t room = listed.Room(rest, limit);
      if (room == rest.size()) return listed;
      const std::string crowded =
          fmt::format("partition {} on {} has {} parts or more", rest[room].part.partition_id,
                      replica_.endpoint, limit.parts);
      if (Since(start) > context_.plan.access.patience.timeout) {
        throw Error(ErrorKind::kTemporary, crowded + ", and more would hinder other INSERTs",
                    "let its merges catch up, then run the same command again");
      }
      if (round == 0) context_.notify(crowded + "; waiting for merges");
      SleepFor(Duration(500));
    }
  }

  void RecordIntent(const ServerParts& before) {
    const int64_t clock = table_.replicated() ? DedupClock(client_, table_, replica_) : 0;
    const int64_t now = ReadServerTime(client_).now;
    for (PartRecord& record : parts_) {
      if (IsMoved(record)) continue;
      record.state = PartState::kIntent;
      if (record.sent != 0) continue;
      record.sent = now;
      record.dedup_clock = clock;
      record.last_block = before.LastBlock(record.part.partition_id);
    }
    context_.log.Save(parts_);
    Failpoint("move.intent");
  }

  void Send(const PartRecord& record) {
    const std::string table = SqlName(replica_.database, table_.name);
    const std::string partition = "PARTITION ID " + SqlString(record.part.partition_id);
    // It waits for this replica alone, and for as long as that takes.
    Settings settings = {{"alter_sync", "1"}, {"max_execution_time", "0"}};
    std::erase_if(settings, [&](const auto& each) {
      return !client_.profile().Allows(each.first, each.second);
    });
    Run({.sql = table_.replicated() ? fmt::format("ALTER TABLE {} ATTACH {} FROM {}", table,
                                                  partition, staging_.Sql())
                                    : fmt::format("ALTER TABLE {} MOVE {} TO TABLE {}",
                                                  staging_.Sql(), partition, table),
         .settings = settings,
         .id = id_});
    Failpoint("move.replied");
  }

  // A good reply alone proves nothing: a Replicated table drops a repeat without a word.
  void Confirm(PartRecord& record) {
    if (!record.doubted && ShowsPart(PartsOfTable({&record, 1}), record, true)) {
      return Finish(record, table_.replicated());
    }
    MoveFacts facts = FactsOf(record, LookWhenQuiet());
    facts.tried = facts.accepted = true;
    if (Resolve(record, facts)) return;
    throw Error(ErrorKind::kTemporary,
                fmt::format("{} did not move {}", replica_.endpoint, record.part.name));
  }

  void Finish(PartRecord& record, bool drop) {
    if (!IsMoved(record)) {
      record.state = PartState::kAttached;
      context_.log.Save({record});
      context_.attached(1);
      Failpoint("move.recorded");
    }
    if (!drop) return;
    Run({.sql = fmt::format("ALTER TABLE {} DROP PARTITION ID {}", staging_.Sql(),
                            SqlString(record.part.partition_id)),
         .settings = store::DropSettings(client_.profile())});
  }

  const Context& context_;
  const Replica& replica_;
  const Table& table_;
  std::vector<PartRecord>& parts_;
  const MoveOptions options_;
  cluster::Client client_;
  const std::string id_;  // The staging table's first name, and that of its statements.
  store::StagingTable staging_;
  bool has_table_ = true;
};

// Memory may be ahead of the journal after a failure. The journal is right.
void ReadAgain(const journal::JobLog& log, std::vector<PartRecord>& parts) {
  const std::vector<PartRecord> recorded = log.Parts();
  for (PartRecord& record : parts)
    record = *std::ranges::find(recorded, record.seq, &PartRecord::seq);
}

}  // namespace

void MoveParts(const Context& context, const ReplicaParts& group, const Table& table,
               MoveOptions options) {
  const Replica& replica = group.its_replica();
  for (std::vector<PartRecord>& parts : ByStagingTable(group.parts)) {
    if (std::ranges::all_of(parts, IsMoved)) continue;
    bool first = true;
    Retry(context.retry_policy(), "commit on " + replica.endpoint, context.notify, [&] {
      const bool again = !std::exchange(first, false);
      if (again) ReadAgain(context.log, parts);
      Mover mover(context, replica, table, parts, options);
      if (again || !options.fresh) mover.Settle();
      mover.MoveRest();
    });
  }
}

std::vector<PartRecord> FindMovedParts(const Context& context, const ReplicaParts& group,
                                       const Table& table) {
  std::vector<PartRecord> outcome;
  for (std::vector<PartRecord>& parts : ByStagingTable(group.parts)) {
    if (std::ranges::count(parts, PartState::kIntent, &PartRecord::state) > 0) {
      AskIfPossible(context, [&] {
        Mover(context, group.its_replica(), table, parts, {}).Settle();
        for (PartRecord& record : parts) {
          if (!IsMoved(record) && !record.doubted) record.state = PartState::kStaged;
        }
      });
    }
    std::ranges::move(parts, std::back_inserter(outcome));
  }
  return outcome;
}

void NoteNotMoved(journal::JobLog& log, const PartRecord& record) {
  log.SetNote(NotMovedNote(record), "");
}

}  // namespace partload::commit
