#include "journal/ledger_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/table_id.h"
#include "model/json.h"
#include "model/plan.h"

namespace partload::journal {
namespace {

constexpr std::string_view kLedgerDefinition =
    "(time DateTime DEFAULT now(), target String, table_ids String, job String, "
    "commit_number UInt64, kind String, name String, detail String) "
    "ENGINE = ReplacingMergeTree(commit_number) ORDER BY (kind, name, job) "
    "SETTINGS index_granularity = 1024";

bool MayPass(const Error& error) {
  return error.kind() == ErrorKind::kTemporary || error.kind() == ErrorKind::kOutcomeUnknown;
}

}  // namespace

LedgerTable::LedgerTable(const cluster::Servers& servers, const Plan& plan, const std::string& name,
                         std::vector<std::string> table_ids)
    : servers_(servers),
      replicas_(plan.placement.shard(1).replicas),
      database_(replicas_.at(0).database),
      name_(name),
      target_(plan.recipe.layout.target.database + "." + plan.recipe.layout.target.name),
      table_ids_(std::move(table_ids)) {
  if (const size_t dot = name.find('.'); dot != name.npos) {
    database_ = name.substr(0, dot);
    name_ = name.substr(dot + 1);
  }
}

std::string LedgerTable::SqlTableName() const { return SqlName(database_, name_); }

// Empty if the replica lacks the table.
std::string LedgerTable::EngineOn(cluster::Client& client, const Replica& replica) {
  std::string& engine = engines_[replica.endpoint];
  if (engine.empty()) {
    engine = client.SelectValue(
        fmt::format("SELECT engine FROM system.tables WHERE database = {} AND name = {}",
                    SqlString(database_), SqlString(name_)));
  }
  return engine;
}

void LedgerTable::Create() {
  for (const Replica& replica : replicas_) {
    try {
      cluster::Client client = servers_.Connect(replica.endpoint);
      // A user who was given the table need not have the right to create one.
      if (EngineOn(client, replica).empty()) {
        client.Execute({.sql = fmt::format("CREATE TABLE IF NOT EXISTS {} {}", SqlTableName(),
                                           kLedgerDefinition),
                        .settings = client.profile().ForDefinitions()});
      }
      if (replica.balanced && !EngineOn(client, replica).starts_with("Shared")) {
        throw Error(ErrorKind::kCheck,
                    replica.endpoint + " leads to several servers, so a read could miss a write",
                    "name the servers themselves in --host");
      }
    } catch (const Error& error) {
      if (!MayPass(error)) throw error.Within("cannot create the ledger");
    }
  }
}

void LedgerTable::Write(const std::vector<LedgerRow>& rows) {
  std::string values;
  for (const LedgerRow& row : rows) {
    values += fmt::format("({},{},{},{},{},{},{})\n", SqlString(target_),
                          SqlString(Join(table_ids_, " ")), SqlString(row.job), row.commit,
                          SqlString(row.kind), SqlString(row.name), SqlString(row.detail));
  }
  const std::string insert = fmt::format(
      "INSERT INTO {} (target, table_ids, job, commit_number, kind, name, detail)", SqlTableName());
  // One copy is enough, since reading needs them all.
  size_t failures = 0;
  for (const Replica& replica : replicas_) {
    try {
      cluster::Client client = servers_.Connect(replica.endpoint);
      if (EngineOn(client, replica).empty()) Create();
      client.Execute({.sql = insert, .format = "Values", .data = values});
    } catch (const Error& error) {
      if (!MayPass(error)) throw error.Within("cannot write to the ledger");
      if (++failures < replicas_.size()) continue;
      throw error.As(ErrorKind::kTemporary).Within("cannot write to the ledger");
    }
  }
}

std::vector<cluster::Row> LedgerTable::Select(const std::string& condition) {
  const std::string sql =
      fmt::format("SELECT table_ids, job, commit_number, kind, name, detail FROM {} WHERE {}",
                  SqlTableName(), condition);
  std::set<cluster::Row> rows;
  std::optional<Error> failure;
  bool replicated = false;
  for (const Replica& replica : replicas_) {
    try {
      cluster::Client client = servers_.Connect(replica.endpoint);
      const std::string engine = EngineOn(client, replica);
      if (engine.empty()) continue;
      // A server of ClickHouse Cloud must first learn of what the others have written.
      const Settings settings = engine.starts_with("Shared")
                                    ? Settings{{"select_sequential_consistency", "1"}}
                                    : Settings{};
      for (cluster::Row& row : client.Select(sql, settings)) rows.insert(std::move(row));
      replicated |= engine.starts_with("Replicated");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kTemporary) throw error.Within("cannot read the ledger");
      failure = error.Within("cannot read the ledger");
    }
  }
  if (failure && !replicated) throw Error(*failure);
  return {rows.begin(), rows.end()};
}

bool LedgerTable::IsAboutOurTable(const cluster::Row& row) {
  const auto stored_placement = [&] {
    const auto plans = Select("kind = 'plan' AND job = " + SqlString(row[1]) + " LIMIT 1");
    return plans.empty() ? Placement{} : FromJson<Plan>(plans[0][5]).placement;
  };
  if (!ours_.contains(row[0])) {
    ours_[row[0]] = std::ranges::any_of(Split(row[0], ' '), [&](const std::string& id) {
      return cluster::NamesTable(id, table_ids_, stored_placement);
    });
  }
  return ours_[row[0]];
}

std::vector<LedgerRow> LedgerTable::Read(const std::string& condition) {
  std::vector<LedgerRow> rows;
  for (const cluster::Row& row : Select(condition)) {
    if (!IsAboutOurTable(row)) continue;
    rows.push_back({row[1], ParseUnsigned(row[2]).value_or(0), row[3], row[4], row[5]});
  }
  std::ranges::stable_sort(rows, {}, &LedgerRow::commit);
  return rows;
}

std::vector<LedgerRow> LedgerTable::ReadLatest(const std::string& condition) {
  std::vector<LedgerRow> rows =
      Read(condition + " ORDER BY commit_number DESC, time DESC LIMIT 1 BY job, kind, name");
  // Each replica has answered with its own latest.
  std::map<std::tuple<std::string, std::string, std::string>, uint64_t> latest;
  for (const LedgerRow& row : rows) latest[{row.job, row.kind, row.name}] = row.commit;
  std::erase_if(rows, [&](const LedgerRow& row) {
    return row.commit < latest.at({row.job, row.kind, row.name});
  });
  return rows;
}

}  // namespace partload::journal
