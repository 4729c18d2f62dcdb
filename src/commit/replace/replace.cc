#include "commit/replace/replace.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/describe.h"
#include "cluster/parts.h"
#include "commit/attach/attach.h"
#include "commit/attach/live_server.h"
#include "commit/attach/replicas.h"
#include "commit/attach/server_parts.h"
#include "commit/move/move.h"
#include "model/definition.h"
#include "model/disks.h"
#include "model/release.h"
#include "model/staging_table.h"

namespace partload::commit {
namespace {

std::string NoteName(const ReplicaParts& group, const std::string& step) {
  return fmt::format("replace {} {} {}", group.shard->number, group.replica, step);
}

std::map<std::string, uint64_t> NewRows(const std::vector<journal::PartRecord>& parts) {
  std::map<std::string, uint64_t> rows;
  for (const journal::PartRecord& record : parts)
    rows[record.part.partition_id] += record.part.rows;
  return rows;
}

// The server's limit is in its configuration, which only recent versions show.
uint64_t LargestDrop(cluster::Client& client) {
  constexpr uint64_t kServerDefault = 50'000'000'000;
  return ParseUnsigned(cluster::TrySelectValue(client,
                                               "SELECT value FROM system.server_settings "
                                               "WHERE name = 'max_partition_size_to_drop'")
                           .value_or(""))
      .value_or(kServerDefault);
}

std::string StatementId(const Context& context, const Replica& replica) {
  return fmt::format("partload-{}-{}", context.log.id(), Fingerprint(replica.database));
}

// Runs a statement whose repeat changes nothing more. It waits for the job's earlier statement,
// whose reply may have been lost, so that two never overlap.
void RunRepeatable(const Context& context, const Replica& replica, const std::string& sql) {
  const std::string id = StatementId(context, replica);
  Retry(context.retry_policy(), "replace on " + replica.endpoint, context.notify, [&] {
    cluster::Client client = context.servers.Connect(replica.endpoint);
    if (client.IsRunning(id))
      throw Error(ErrorKind::kTemporary, "its last statement is still running");
    try {
      const bool alters = sql.starts_with("ALTER");
      client.Execute({.sql = sql,
                      .settings = alters ? Settings{} : client.profile().ForDefinitions(),
                      .id = id});
    } catch (const Error& error) {
      throw error.kind() == ErrorKind::kOutcomeUnknown ? error.As(ErrorKind::kTemporary) : error;
    }
  });
}

std::string ReplaceQuery(const Context& context, const Replica& replica, const std::string& id,
                         bool has_new_rows) {
  const Table& table = context.plan.recipe.layout.local;
  const std::string alter = "ALTER TABLE " + SqlName(replica.database, table.name);
  const std::string drop = "DROP PARTITION ID " + SqlString(id);
  // On old servers REPLACE from an empty partition erases; on new ones it is refused.
  if (!has_new_rows) return alter + " " + drop;
  const std::string from = fmt::format("PARTITION ID {} FROM {}", SqlString(id),
                                       SqlName(replica.database, StagingName(context.plan)));
  if (table.replicated() || Release::Of(replica.version) >= Release{26, 7}) {
    return alter + " REPLACE " + from;
  }
  // Here REPLACE would leave the old parts on disk for some minutes with nothing that marks them as
  // dead, and a restart would revive them. DROP does not. The ATTACH fails first, and spares the
  // partition, if the staging table does not fit or if this request arrives after it has gone.
  return fmt::format("{0} ATTACH {1}, {2}, REPLACE {1}", alter, from, drop);
}

void DropStagingTable(const Context& context, const Replica& replica) {
  const std::string drop =
      "DROP TABLE IF EXISTS " + SqlName(replica.database, StagingName(context.plan));
  try {
    RunRepeatable(context, replica,
                  Release::Of(replica.version) >= Release{20, 10} ? drop + " SYNC" : drop);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOther) throw;
    // Most likely max_table_size_to_drop. Its parts are hard links, so it takes no space yet.
    context.notify(fmt::format("run `{}` yourself, since {}", drop, error.message()));
  }
}

void AttachToStagingTable(const Context& context, ReplicaParts& group, const std::string& name) {
  const Replica& replica = group.its_replica();
  std::optional<LiveServer> staging;
  Retry(context.retry_policy(), "replace on " + replica.endpoint, context.notify, [&] {
    cluster::Client client = context.servers.Connect(replica.endpoint);
    const cluster::Description description = cluster::Describe(client, replica.database, name);
    Replica place = replica;
    place.data_path = DataPathOnSameDisk(replica, description.replica);
    if (place.data_path == replica.data_path) {
      throw Error(ErrorKind::kTemporary, "the server cannot use the disk of " + replica.data_path);
    }
    staging.emplace(context, *group.shard, place, description.table);
    staging->detached().TakeFrom({context.nodes.For(replica), replica.data_path},
                                 fmt::format("partload-{}-", context.log.id()));
  });
  Attach(staging->target(), group.parts, {.pace = false});
}

// For the one partition whose REPLACE may have been sent without being recorded.
journal::PartState AskIfReplaced(const Context& context, const ReplicaParts& group,
                                 const std::string& id) {
  const Replica& replica = group.its_replica();
  const Table& table = context.plan.recipe.layout.local;
  cluster::Client client = context.servers.Connect(replica.endpoint);
  if (client.IsRunning(StatementId(context, replica))) return journal::PartState::kIntent;
  const auto parts_of = [&](const std::string& name) {
    return fmt::format("FROM system.parts WHERE database = {} AND table = {} AND partition_id = {}",
                       SqlString(replica.database), SqlString(name), SqlString(id));
  };
  // REPLACE links the staging table's files, so the parts' checksums stay until they are merged.
  const cluster::Row counts =
      client
          .Select(fmt::format("SELECT sum(rows), sumIf(rows, hash_of_all_files IN (SELECT "
                              "hash_of_all_files {})), countIf(level > 0) {} AND active",
                              parts_of(StagingName(context.plan)), parts_of(table.name)))
          .at(0);
  const uint64_t new_rows = NewRows(group.parts)[id];
  if (std::stoull(counts.at(1)) >= new_rows) return journal::PartState::kAttached;
  const bool may_be_merged =
      counts.at(2) != "0" && (std::stoull(counts.at(0)) >= new_rows || MergesDropRows(table));
  return may_be_merged ? journal::PartState::kIntent : journal::PartState::kStaged;
}

}  // namespace

std::string WhyCannotReplace(cluster::Client& client, const std::string& database,
                             const Table& table) {
  if (Definition::Parse(table.create_query).clauses.empty()) {
    return "the table has the old MergeTree(date, ...) syntax";
  }
  const std::string name = SqlString(database);
  if (client.SelectValue("SELECT engine FROM system.databases WHERE name = " + name) !=
      "Replicated") {
    return "";
  }
  // Such a database runs the statement on all its servers, unless it has one shard and the table is
  // Replicated. The other servers' staging tables would be empty.
  const std::string shards = client.SelectValue(
      "SELECT uniqExact(shard_num) FROM system.clusters WHERE cluster = " + name);
  if (table.replicated() && shards == "1") return "";
  return fmt::format(
      "the Replicated database {} would run REPLACE PARTITION on all its servers, and erase the "
      "partitions there",
      database);
}

std::set<std::string> PartitionsToReplace(const std::vector<Manifest>& manifests) {
  std::set<std::string> partitions;
  for (const Manifest& manifest : manifests) {
    for (const StagedPart& part : manifest.parts) {
      if (part.table.empty()) partitions.insert(part.partition_id);
    }
  }
  return partitions;
}

std::vector<Replacement> PlanReplacements(const cluster::Servers& servers, const Plan& plan,
                                          const std::vector<journal::PartRecord>& parts,
                                          const std::set<std::string>& partitions) {
  std::map<std::string, Replacement> replacements;
  for (const journal::PartRecord& record : parts) {
    if (!record.part.extra) replacements[record.part.partition_id].new_rows += record.part.rows;
  }
  for (const Shard& shard : plan.placement.shards) {
    const Replica& replica = shard.replicas.at(shard.destinations.at(0));
    cluster::Client client = servers.Connect(replica.endpoint);
    const uint64_t largest = LargestDrop(client);
    std::map<std::string, uint64_t> bytes;
    for (const cluster::ServerPart& part :
         cluster::ListParts(client, replica.database, plan.recipe.layout.local.name, partitions)) {
      if (!part.active) continue;
      replacements[part.partition_id].old_rows += part.rows;
      bytes[part.partition_id] += part.bytes;
      if (bytes[part.partition_id] <= largest || largest == 0) continue;
      throw Error(ErrorKind::kCheck,
                  fmt::format("partition {} on {} is larger than the {} that the server may drop",
                              part.partition_id, replica.endpoint, FormatSize(largest)),
                  "raise max_partition_size_to_drop in the server's configuration");
    }
  }
  std::vector<Replacement> list;
  list.reserve(replacements.size());
  for (const auto& [id, counts] : replacements)
    list.push_back({id, counts.old_rows, counts.new_rows});
  return list;
}

void CheckReplacements(const Job& request, const std::vector<Replacement>& replacements,
                       uint64_t rejected) {
  if (rejected > 0) {
    throw Error(ErrorKind::kBadInput,
                fmt::format("{} rejected, so the new partitions would be incomplete",
                            FormatCount(rejected, "row")),
                "run without --max-errors to see the first bad row, and mend the input");
  }
  for (const Replacement& partition : replacements) {
    if (request.allow_shrink || partition.new_rows * 10 >= partition.old_rows) continue;
    throw Error(
        ErrorKind::kCheck,
        fmt::format("partition {} would shrink from {} to {}", partition.partition_id,
                    FormatCount(partition.old_rows, "row"), FormatCount(partition.new_rows)),
        "check that the input is complete; if it is, add --allow-shrink");
  }
}

void CreateStagingTable(const Context& context, const ReplicaParts& group) {
  if (group.parts.empty()) return;
  const Replica& replica = group.shard->replicas.at(group.replica);
  Retry(context.retry_policy(), "replace on " + replica.endpoint, context.notify, [&] {
    cluster::Client client = context.servers.Connect(replica.endpoint);
    const std::string why =
        WhyCannotReplace(client, replica.database, context.plan.recipe.layout.local);
    if (!why.empty()) throw Error(ErrorKind::kCheck, why);
  });
  context.log.SetNote(NoteName(group, "created"), "");
  RunRepeatable(
      context, replica,
      StagingTableQuery(context.plan.recipe.layout, replica.database, StagingName(context.plan)));
  Failpoint("replace.created");
}

void FillStagingTable(const Context& context, ReplicaParts& group) {
  const std::string filled = NoteName(group, "filled");
  if (group.parts.empty() || context.log.Notes().contains(filled)) return;
  const Replica& replica = group.shard->replicas.at(group.replica);
  const std::string name = StagingName(context.plan);
  CreateStagingTable(context, group);

  if (context.request.ship.restores()) {
    MoveParts(context, group, {.database = replica.database, .name = name, .engine = "MergeTree"},
              {.pace = false});
  } else {
    AttachToStagingTable(context, group, name);
  }

  std::map<std::string, uint64_t> counted;
  Retry(context.retry_policy(), "replace on " + replica.endpoint, context.notify, [&] {
    cluster::Client client = context.servers.Connect(replica.endpoint);
    counted = cluster::ActiveRows(
        cluster::ListParts(client, replica.database, name, PartitionsOf(group.parts)));
  });
  if (counted != NewRows(group.parts)) {
    throw Error(ErrorKind::kMismatch,
                fmt::format("the staging table {} on {} does not hold the rows that were built",
                            name, replica.endpoint),
                fmt::format("no partition has been replaced: run `partload abort {} --force`, then "
                            "the same command again",
                            context.log.id()));
  }
  context.log.SetNote(filled, "");
}

void ReplacePartitions(const Context& context, const ReplicaParts& group,
                       const std::set<std::string>& partitions) {
  const Replica& replica = group.shard->replicas.at(group.replica);
  const std::map<std::string, std::string> notes = context.log.Notes();
  const std::set<std::string> filled = PartitionsOf(group.parts);
  for (const std::string& id : partitions) {
    const std::string note = NoteName(group, "partition " + id);
    if (notes.contains(note)) continue;
    RunRepeatable(context, replica, ReplaceQuery(context, replica, id, filled.contains(id)));
    Failpoint("replace.replaced");
    // REPLACE syncs nothing either.
    if (!context.request.ship.restores()) {
      Retry(context.retry_policy(), "sync on " + replica.host, context.notify,
            [&] { store::Detached(context.nodes.For(replica), replica.data_path).SyncTable(); });
    }
    context.log.SetNote(note, "");
  }
  if (context.plan.recipe.layout.local.replicated()) {
    AwaitReplicas(context, *group.shard, replica, filled);
  }
  if (!filled.empty()) DropStagingTable(context, replica);
}

std::vector<journal::PartRecord> ReplacedParts(const Context& context) {
  const std::map<std::string, std::string> notes = context.log.Notes();
  std::vector<journal::PartRecord> parts = context.log.Parts();
  const std::set<std::string> partitions = PartitionsToReplace(context.log.Manifests());
  const std::vector<ReplicaParts> groups = GroupByReplica(context.plan, parts);
  const bool begun = std::ranges::all_of(groups, [&](const ReplicaParts& group) {
    return group.parts.empty() || notes.contains(NoteName(group, "filled"));
  });
  parts.clear();
  for (const ReplicaParts& group : groups) {
    // They are replaced in this order.
    const auto next = std::ranges::find_if(partitions, [&](const std::string& id) {
      return !notes.contains(NoteName(group, "partition " + id));
    });
    journal::PartState of_next = journal::PartState::kStaged;
    if (begun && next != partitions.end() && PartitionsOf(group.parts).contains(*next)) {
      of_next = journal::PartState::kIntent;
      AskIfPossible(context, [&] { of_next = AskIfReplaced(context, group, *next); });
    }
    for (journal::PartRecord record : group.parts) {
      const std::string& id = record.part.partition_id;
      if (next == partitions.end() || id < *next) {
        record.state = journal::PartState::kAttached;
      } else {
        record.state = id == *next ? of_next : journal::PartState::kStaged;
      }
      parts.push_back(std::move(record));
    }
  }
  return parts;
}

void DropStagingTables(const Context& context) {
  const std::map<std::string, std::string> notes = context.log.Notes();
  for (const Shard& shard : context.plan.placement.shards) {
    for (int i = 0; i < std::ssize(shard.replicas); ++i) {
      const bool is_destination = std::ranges::count(shard.destinations, i) > 0;
      if (notes.contains(NoteName({&shard, i}, "created")) ||
          (is_destination && !context.log.IsIn(journal::JobState::kStaging))) {
        DropStagingTable(context, shard.replicas[i]);
      }
    }
  }
}

}  // namespace partload::commit
