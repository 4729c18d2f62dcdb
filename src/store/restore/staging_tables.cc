#include "store/restore/staging_tables.h"

#include <fmt/core.h>

#include "base/quote.h"
#include "base/text.h"

namespace partload::store {
namespace {

constexpr size_t kRandomDigits = 12;
constexpr char kMark = '_';

}  // namespace

std::string StagingTable::Sql() const { return SqlName(database, name); }

std::string StagingTable::FirstName() const { return name.substr(0, name.find(kMark)); }

StagingTable StagingTable::Marked() const {
  return {database, FirstName() + kMark + RandomHex(kRandomDigits)};
}

std::string NewStagingName(const std::string& part_name) {
  return part_name + "-" + RandomHex(kRandomDigits);
}

bool IsStagingTableOf(const std::string& name, const Manifest& manifest) {
  const std::optional<StagedName> parsed = StagedName::Parse(name);
  return parsed && parsed->job_id == manifest.job_id && parsed->batch == manifest.batch &&
         parsed->attempt == manifest.attempt;
}

std::string StagingPrefix(const std::string& job_id) {
  return job_id.empty() ? "partload-" : "partload-" + job_id + "-";
}

std::vector<StagingTable> ListStagingTables(cluster::Client& client, const std::string& prefix,
                                            const std::string& target) {
  std::string sql = fmt::format(
      "SELECT database, name FROM system.tables WHERE startsWith(name, {})", SqlString(prefix));
  if (!target.empty()) sql += " AND comment = " + SqlString(target);
  std::vector<StagingTable> tables;
  for (const cluster::Row& row : client.Select(sql)) {
    if (StagedName::Parse(row.at(1))) tables.push_back({row[0], row[1]});
  }
  return tables;
}

void DropStagingTable(cluster::Client& client, const StagingTable& table, bool wait) {
  try {
    client.Execute({.sql = "DROP TABLE IF EXISTS " + table.Sql() + (wait ? " SYNC" : ""),
                    .settings = DropSettings(client.profile())});
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::kOutcomeUnknown ? error.As(ErrorKind::kTemporary) : error;
  }
}

Settings DropSettings(const cluster::Profile& profile) {
  Settings settings;
  for (const char* name : {"max_table_size_to_drop", "max_partition_size_to_drop"}) {
    if (profile.Allows(name, "0")) settings[name] = "0";
  }
  return settings;
}

}  // namespace partload::store
