#include "store/restore/restore_check.h"

#include <fmt/core.h>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/codes.h"
#include "model/definition.h"
#include "store/probe.h"
#include "store/restore/bucket.h"
#include "store/restore/restorer.h"

namespace partload::store {
namespace {

// The oldest on which it has been run.
constexpr Release kFirstThatRestores{24, 8};

std::string WhyNotByRestore(cluster::Client& client, const Table& table, const Replica& replica) {
  if (Release::Of(replica.version) < kFirstThatRestores) {
    return fmt::format("it runs ClickHouse {}, and that needs {}.{} or later", replica.version,
                       kFirstThatRestores.year, kFirstThatRestores.month);
  }
  if (table.shared())
    return "on ClickHouse Cloud, partload cannot tell afterwards whether a part was committed";
  const Definition definition = Definition::Parse(table.create_query);
  if (definition.old_style()) return "the table has the old MergeTree(date, ...) syntax";
  const auto setting = [&](const char* name) { return MergeTreeSetting(table, replica, name); };
  if (definition.settings.contains("table_disk") && setting("table_disk") != 0)
    return "with table_disk, a staging table would share the table's own folder";
  if (definition.settings.contains("disk") && Contains(definition.settings.at("disk"), "[HIDDEN]"))
    return "the table defines its own disk, and the server hides that definition";
  if (table.replicated() && (setting("replicated_deduplication_window") == 0 ||
                             setting("replicated_deduplication_window_seconds") == 0)) {
    return "the table's replicated_deduplication_window is 0, so a late request could double rows";
  }
  if (table.replicated() && replica.disks.empty() &&
      setting("allow_remote_fs_zero_copy_replication").value_or(0) != 0) {
    return "with zero-copy replication, dropping a staging table might delete shared objects";
  }
  const std::string engine = client.SelectValue(
      "SELECT engine FROM system.databases WHERE name = " + SqlString(replica.database));
  if (engine == "Replicated" || engine == "Shared") {
    return fmt::format("the {} database {} would run the commit's statements on all its servers",
                       engine, replica.database);
  }
  return "";
}

// No partition has this id, so the server only compares the tables and checks the grants. A
// Replicated table would still write to Keeper, so there the direction is reversed.
std::string EmptyMove(const StagingTable& probe, const Table& table, const Replica& replica) {
  return fmt::format(table.replicated()
                         ? fmt::runtime("ALTER TABLE {} ATTACH PARTITION ID 'partload' FROM {}")
                         : fmt::runtime("ALTER TABLE {} MOVE PARTITION ID 'partload' TO TABLE {}"),
                     probe.Sql(), SqlName(replica.database, table.name));
}

std::string FixForRestore(const Error& error, const BackupPlace& place) {
  if (error.server_code() == cluster::kUnacceptableUrl) {
    return fmt::format(
        "add the host of {} to remote_url_allow_hosts in each server's configuration", place.url());
  }
  return error.server_code() == 0 && error.kind() == ErrorKind::kCheck ? error.hint()
                                                                       : place.advice();
}

// What prechecks left when they were killed.
void RemoveAbandonedProbes(const StoreCheck& check, cluster::Client& client) {
  const std::string prefix = StagingPrefix("probe");
  for (const StagingTable& table : ListStagingTables(client, prefix)) {
    if (table.database == check.replica.database && IsAbandonedProbe(table.name))
      DropStagingTable(client, table, false);
  }
  const Access& access = check.plan.access;
  if (access.ship.restore.via.empty()) return;
  const Bucket bucket(access.ship.restore.via, check.nodes.secrets(), access.patience);
  for (const auto& [backup, keys] : bucket.List(prefix)) {
    if (IsAbandonedProbe(backup)) bucket.Remove(backup, keys);
  }
}

Finding TryWithProbe(const StoreCheck& check, Restorer& restorer) {
  const Replica& replica = check.replica;
  const StagingTable probe{replica.database, ProbeName()};
  std::string step = "cannot make a staging table";
  std::string fix = "use --method insert";
  bool restoring = false;
  std::optional<Error> failure;
  try {
    restorer.Create(probe);
    Failpoint("restore.probing");
    step = "cannot restore from " + restorer.place().url();
    restoring = true;
    restorer.Restore(probe, {}, 0);
    restoring = false;
    step = "cannot check a staging table";
    restorer.Verify(probe, {});
    step = "cannot move parts from a staging table";
    restorer.client().Execute({.sql = EmptyMove(probe, check.plan.recipe.layout.local, replica)});
  } catch (const Error& error) {
    failure = error;
  }
  try {
    const InterruptShield shield;
    DropStagingTable(restorer.client(), probe, !failure);
  } catch (const Error& error) {
    if (!failure) step = "cannot drop the staging table " + probe.name;
    if (!failure) failure = error;
  }
  if (!failure) return restorer.Room();
  if (failure->kind() == ErrorKind::kInterrupted) throw Error(*failure);
  // A server that is down or busy has refused nothing. One that waits for us in vain is silent too.
  const bool may_pass =
      failure->kind() == ErrorKind::kTemporary || failure->kind() == ErrorKind::kOutcomeUnknown;
  if (may_pass &&
      !(restoring && (failure->server_code() != 0 || Contains(failure->message(), "silent for"))))
    throw failure->As(ErrorKind::kTemporary);
  if (failure->server_code() == cluster::kAccessDenied) {
    fix = "on every server, give the user the grant that the message names";
  } else if (restoring) {
    fix = FixForRestore(*failure, restorer.place());
  }
  return Finding::Failure("restore",
                          fmt::format("{} {}: {}", replica.host, step, failure->message()), fix);
}

}  // namespace

Finding TryRestoring(const StoreCheck& check) {
  Finding finding;
  Retry({.retries = check.plan.access.patience.retries}, "", {}, [&] {
    Restorer restorer(check.plan, check.nodes.secrets(), check.replica);
    const std::string why =
        WhyNotByRestore(restorer.client(), check.plan.recipe.layout.local, check.replica);
    if (!why.empty()) {
      finding = Finding::Failure(
          "restore", fmt::format("{} cannot take parts by RESTORE: {}", check.replica.host, why),
          "choose another way");
      return;
    }
    try {
      RemoveAbandonedProbes(check, restorer.client());
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCheck) throw;
      finding = Finding::Failure("restore", error.message(), error.hint());
      return;
    }
    finding = TryWithProbe(check, restorer);
  });
  return finding;
}

}  // namespace partload::store
