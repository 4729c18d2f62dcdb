#include "store/restore/restorer.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/failpoint.h"
#include "base/interrupt.h"
#include "base/quote.h"
#include "base/text.h"
#include "model/staging_table.h"

namespace partload::store {
namespace {

// A server that is slower than this counts as stuck.
constexpr uint64_t kSlowestBytesPerSecond = kMiB;

uint64_t BytesIn(std::span<const Item> items) {
  uint64_t bytes = 0;
  for (const Item& item : items) bytes += item.contents->bytes;
  return bytes;
}

// A server or a proxy may quote the statement, and a long message is cut anywhere.
Error WithoutSecret(const Error& error, const std::string& secret) {
  constexpr size_t kTellingStart = 6;
  const size_t at =
      secret.empty() ? secret.npos : error.message().find(secret.substr(0, kTellingStart));
  if (at == secret.npos) return error;
  return {error.kind(), error.message().substr(0, at) + "[hidden]", error.hint(),
          error.server_code()};
}

// By the user's settings, CHECK TABLE gives one verdict, or a path and a verdict for each part.
std::string FirstFault(const std::string& reply) {
  for (const std::string& line : Split(Trim(reply), '\n')) {
    const std::vector<std::string> fields = Split(line, '\t');
    if (fields.empty() || fields[fields.size() > 1 ? 1 : 0] == "1") continue;
    return fields.size() > 2 ? fmt::format("{:.300}", fields[2]) : "CHECK TABLE fails";
  }
  return "";
}

}  // namespace

Restorer::Restorer(const Plan& plan, const Secrets& secrets, const Replica& replica)
    : plan_(plan),
      replica_(replica),
      password_(secrets.password),
      client_(cluster::Servers(plan.access.server, password_, plan.access.patience.timeout)
                  .Connect(replica.endpoint)),
      place_(NewBackupPlace(plan.access, secrets)) {}

void Restorer::Create(const StagingTable& table) {
  const Table& target = plan_.recipe.layout.target;
  // The comment tells `status` whose the table is.
  client_.Execute(
      {.sql = fmt::format("{} COMMENT {}",
                          StagingTableQuery(plan_.recipe.layout, table.database, table.name),
                          SqlString(SqlName(target.database, target.name))),
       .settings = client_.profile().ForDefinitions()});
}

std::string Restorer::SendSlow(const std::string& sql, uint64_t bytes, uint64_t bytes_per_second,
                               const Settings& parameters) {
  const uint64_t rate = bytes_per_second == 0
                            ? kSlowestBytesPerSecond
                            : std::clamp<uint64_t>(bytes_per_second / 2, 1, kSlowestBytesPerSecond);
  const Duration patience = plan_.access.patience.timeout + std::chrono::seconds(bytes / rate);
  // On a new connection, libcurl never sends a request twice.
  return cluster::Servers(plan_.access.server, password_, patience)
      .Connect(replica_.endpoint)
      .SendVerbatim(sql, parameters);
}

std::string Restorer::SendRestore(const StagingTable& table, uint64_t bytes,
                                  uint64_t bytes_per_second) {
  // The id makes the server refuse a repeat, which would double the parts. A copy within the
  // object store would need the disk's keys to read our bucket.
  std::string sql = fmt::format(
      "RESTORE TABLE {} AS {} FROM {} SETTINGS id = {}, create_table = 0, "
      "allow_different_table_def = 1, allow_s3_native_copy = 0",
      kTableInBackup, table.Sql(), place_->Source(table.name), SqlString(table.name));
  // By default the server would try a loader that has gone a thousand times.
  Settings settings = {{"backup_restore_s3_retry_attempts", "2"},
                       {"max_execution_time", "0"},
                       {"s3_use_adaptive_timeouts", "0"}};
  const cluster::Profile& profile = client_.profile();
  std::erase_if(settings,
                [&](const auto& each) { return !profile.Allows(each.first, each.second); });
  // Older releases take no query settings in this clause.
  if (profile.release >= Release{25, 5}) {
    for (const auto& [name, value] : std::exchange(settings, {}))
      sql += fmt::format(", {} = {}", name, value);
  }
  return SendSlow(sql, bytes, bytes_per_second, settings);
}

void Restorer::Restore(const StagingTable& table, std::span<const Item> items,
                       uint64_t bytes_per_second) {
  const std::vector<BackupObject> objects = BackupOf(items);
  try {
    place_->Offer(table.name, objects, bytes_per_second);
    if (!items.empty()) Failpoint("restore.offered");
    const std::string reply = SendRestore(table, BytesIn(items), bytes_per_second);
    if (!Contains(reply, "RESTORED")) {
      throw Error(ErrorKind::kTemporary, replica_.endpoint + " did not finish the RESTORE");
    }
    if (!items.empty()) Failpoint("restore.restored");
  } catch (const Error& error) {
    const InterruptShield shield;
    try {
      place_->Withdraw(table.name, objects);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The job's sweep tries again.
    }
    throw WithoutSecret(error, place_->secret());
  }
  place_->Withdraw(table.name, objects);
}

void Restorer::Verify(const StagingTable& table, std::span<const Item> items) {
  const auto damaged = [&](const std::string& how) {
    return Error(ErrorKind::kTemporary,
                 fmt::format("the copy on {} is damaged: {}", replica_.endpoint, how));
  };
  const std::string of_table =
      fmt::format("database = {} AND table = {}", SqlString(table.database), SqlString(table.name));
  // No checksum covers the list of a part's columns. Aggregate states spell their types variously.
  const std::vector<cluster::Row> rows = client_.Select(fmt::format(
      "SELECT partition_id, toString(uuid), rows, (SELECT count() FROM system.parts_columns WHERE "
      "{0} AND NOT startsWith(column, '_') AND (column, {1}) NOT IN (SELECT name, {1} FROM "
      "system.columns WHERE {0})) FROM system.parts WHERE {0}",
      of_table, "if(position(type, 'AggregateFunction') > 0, '', type)"));
  std::multiset<cluster::Row> built;
  for (const Item& item : items) {
    built.insert({item.part->partition_id, item.part->uuid, std::to_string(item.part->rows), "0"});
  }
  if (built != std::multiset(rows.begin(), rows.end()))
    throw damaged("the server lists other parts, rows or columns than were built");
  const std::string reply =
      SendSlow("CHECK TABLE " + table.Sql() + " FORMAT TSV", BytesIn(items), 0);
  if (const std::string fault = FirstFault(reply); !fault.empty()) throw damaged(fault);
  const size_t verdicts = std::ranges::count(reply, '\n');
  if (reply != "1\n" && verdicts != items.size())
    throw Error(ErrorKind::kTemporary, replica_.endpoint + " did not finish CHECK TABLE");
}

Finding Restorer::Room() {
  Finding best;
  for (const cluster::Record& disk : client_.SelectRecords(
           fmt::format("SELECT * FROM system.disks WHERE name IN (SELECT arrayJoin(disks) FROM "
                       "system.storage_policies WHERE policy_name = {})",
                       SqlString(plan_.recipe.layout.storage_policy)))) {
    const auto bytes = [&](const char* column) {
      return ParseUnsigned(disk.Text(column)).value_or(0);
    };
    if (disk.Number("is_remote") != 0 || bytes("total_space") > uint64_t{INT64_MAX}) return {};
    // The server shows both sizes less what it keeps free.
    const uint64_t kept = bytes("keep_free_space");
    if (bytes("free_space") + kept < best.free_bytes) continue;
    best = {.disk = replica_.host + " " + disk.Text("path"),
            .free_bytes = bytes("free_space") + kept,
            .total_bytes = bytes("total_space") + kept};
    server_keeps_free_ = kept;
  }
  return best;
}

}  // namespace partload::store
