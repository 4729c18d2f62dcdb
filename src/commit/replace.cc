#include "commit/replace.h"

#include <fmt/core.h>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/describe.h"
#include "cluster/parts.h"
#include "commit/attach.h"
#include "commit/census.h"
#include "commit/replicas.h"
#include "plan/definition.h"
#include "plan/disks.h"
#include "plan/release.h"

namespace partload::commit {
namespace {

std::string StagingName(const Context& context) { return "partload_" + context.log.id(); }

std::string NoteName(const Consignment& consignment, const std::string& step) {
  return fmt::format("replace {} {} {}", consignment.shard->number, consignment.replica, step);
}

std::map<std::string, uint64_t> NewRows(const std::vector<PartRecord>& parts) {
  std::map<std::string, uint64_t> rows;
  for (const PartRecord& record : parts) rows[record.part.partition_id] += record.part.rows;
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

// Runs a statement whose repeat changes nothing more. The fixed id keeps two from overlapping.
void RunRepeatable(const Context& context, const Replica& replica, const std::string& sql) {
  Retry(context.retry_policy(), "replace on " + replica.endpoint, context.notify, [&] {
    try {
      context.servers.Connect(replica.endpoint)
          .Send({.sql = sql,
                 .parameters = {{"query_id", fmt::format("partload-{}-{}", context.log.id(),
                                                         Fingerprint(replica.database))}},
                 .changes_data = true});
    } catch (const Error& error) {
      throw error.kind() == ErrorKind::kOutcomeUnknown ? error.As(ErrorKind::kTemporary) : error;
    }
  });
}

}  // namespace

std::string StagingTableQuery(const Table& table, const std::string& database,
                              const std::string& name) {
  Definition definition = Definition::Parse(table.create_query);
  // A merged part's level would tell a Replacing target's FINAL that its keys are unique.
  definition.settings["max_bytes_to_merge_at_max_space_in_pool"] = "0";
  definition.settings["max_bytes_to_merge_at_min_space_in_pool"] = "0";
  std::vector<std::string> settings;
  settings.reserve(definition.settings.size());
  for (const auto& [setting, value] : definition.settings)
    settings.push_back(setting + " = " + value);
  return fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = MergeTree {} SETTINGS {}",
                     SqlName(database, name), Join(definition.elements, ", "), definition.clauses,
                     Join(settings, ", "));
}

std::vector<Replacement> PlanReplacements(const Context& context,
                                          const std::vector<PartRecord>& parts) {
  std::map<std::string, Replacement> replacements;
  for (const PartRecord& record : parts) {
    if (!record.part.extra) replacements[record.part.partition_id].new_rows += record.part.rows;
  }
  for (const Shard& shard : context.plan.layout.shards) {
    const Replica& replica = shard.replicas.at(shard.destinations.at(0));
    cluster::Client client = context.servers.Connect(replica.endpoint);
    const uint64_t largest = LargestDrop(client);
    std::map<std::string, uint64_t> bytes;
    for (const cluster::ServerPart& part : cluster::ListParts(
             client, replica.database, context.plan.layout.local.name, PartitionsOf(parts))) {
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

void FillStagingTable(const Context& context, Consignment& consignment) {
  const std::string filled = NoteName(consignment, "filled");
  if (consignment.parts.empty() || context.log.Notes().contains(filled)) return;
  const Replica& replica = consignment.shard->replicas.at(consignment.replica);
  const std::string name = StagingName(context);
  RunRepeatable(context, replica,
                StagingTableQuery(context.plan.layout.local, replica.database, name));
  Failpoint("replace.created");

  std::optional<Target> staging;
  Retry(context.retry_policy(), "replace on " + replica.endpoint, context.notify, [&] {
    cluster::Client client = context.servers.Connect(replica.endpoint);
    const cluster::Description description = cluster::Describe(client, replica.database, name);
    Replica place = replica;
    place.data_path = DataPathOnSameDisk(replica, description.replica);
    if (place.data_path == replica.data_path) {
      throw Error(ErrorKind::kTemporary, "the server cannot use the disk of " + replica.data_path);
    }
    staging.emplace(context, *consignment.shard, place, description.table);
    staging->detached.TakeFrom({context.nodes.For(replica), replica.data_path},
                               fmt::format("partload-{}-", context.log.id()));
  });
  Attach(context, *staging, consignment.parts, {.pace = false});

  const std::map<std::string, uint64_t> counted = cluster::ActiveRows(
      cluster::ListParts(staging->client, replica.database, name, PartitionsOf(consignment.parts)));
  if (counted != NewRows(consignment.parts)) {
    throw Error(ErrorKind::kMismatch,
                fmt::format("the staging table {} on {} does not hold the rows that were built",
                            name, replica.endpoint),
                fmt::format("no partition has been replaced: run `partload abort {} --force`, then "
                            "the same command again",
                            context.log.id()));
  }
  context.log.SetNote(filled, "");
}

void ReplacePartitions(const Context& context, const Consignment& consignment,
                       const std::set<std::string>& partitions) {
  const Replica& replica = consignment.shard->replicas.at(consignment.replica);
  const std::string table = SqlName(replica.database, context.plan.layout.local.name);
  const std::map<std::string, std::string> notes = context.log.Notes();
  const std::set<std::string> filled = PartitionsOf(consignment.parts);
  for (const std::string& id : partitions) {
    const std::string note = NoteName(consignment, "partition " + id);
    if (notes.contains(note)) continue;
    // On old servers REPLACE from an empty partition erases; on new ones it is refused.
    RunRepeatable(context, replica,
                  filled.contains(id)
                      ? fmt::format("ALTER TABLE {} REPLACE PARTITION ID {} FROM {}", table,
                                    SqlString(id), SqlName(replica.database, StagingName(context)))
                      : fmt::format("ALTER TABLE {} DROP PARTITION ID {}", table, SqlString(id)));
    Failpoint("replace.replaced");
    // REPLACE syncs nothing either.
    Retry(context.retry_policy(), "sync on " + replica.host, context.notify,
          [&] { remote::Detached(context.nodes.For(replica), replica.data_path).SyncTable(); });
    context.log.SetNote(note, "");
  }
  if (context.plan.layout.local.replicated()) {
    AwaitReplicas(context, *consignment.shard, replica, filled);
  }
  if (!filled.empty()) DropStagingTable(context, replica);
}

void DropStagingTable(const Context& context, const Replica& replica) {
  const std::string drop =
      "DROP TABLE IF EXISTS " + SqlName(replica.database, StagingName(context));
  try {
    RunRepeatable(context, replica,
                  Release::Of(replica.version) >= Release{20, 10} ? drop + " SYNC" : drop);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOther) throw;
    // Most likely max_table_size_to_drop. Its parts are hard links, so it takes no space yet.
    context.notify(fmt::format("run `{}` yourself, since {}", drop, error.message()));
  }
}

}  // namespace partload::commit
