#include "cluster/profile.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/codes.h"
#include "cluster/table_reply.h"
#include "model/definition.h"

namespace partload::cluster {
namespace {

// The answer is one row, which limits on a result leave whole. What follows it is ignored.
Record ReadSettingsRow(HttpConnection& http, std::string_view constrained, std::string_view clause,
                       const Settings& parameters = {}) {
  const std::string sql = fmt::format(
      "SELECT version() AS release, groupArray(name) AS names, groupArray(value) AS texts, "
      "groupArray(concat(toString(changed != 0), toString({}))) AS flags, 0 AS end "
      "FROM system.settings {} FORMAT TabSeparatedWithNames /* {} */",
      constrained, clause, RandomHex(16));
  const std::string body = http.Post({.parameters = parameters, .body = sql});
  const size_t end = body.find('\n', body.find('\n') + 1);
  const auto rows = SplitTable(std::string_view(body).substr(0, end + 1));
  if (!rows || rows->size() != 2 || rows->front().front() != "release") {
    throw http.Refusal(200, body, false)
        .As(ErrorKind::kTemporary, "check that --host names ClickHouse's HTTP port");
  }
  return {rows->front(), rows->back()};
}

Profile ProfileOf(const Record& row) {
  const std::vector<std::string> names = row.Strings("names");
  const std::vector<std::string> values = row.Strings("texts");
  const std::vector<std::string> flags = row.Strings("flags");
  Profile profile{.release = Release::Of(row.Text("release"))};
  for (size_t i = 0; i < names.size(); ++i) {
    profile.settings[names[i]] = {values.at(i), flags.at(i).at(0) == '1', flags.at(i).at(1) == '1'};
  }
  return profile;
}

}  // namespace

Profile Profile::Read(HttpConnection& http) {
  try {
    return ProfileOf(ReadSettingsRow(http, "readonly != 0 OR isNotNull(min) OR isNotNull(max)",
                                     "SETTINGS use_query_cache = 0, offset = 0"));
  } catch (const Error& error) {
    if (error.server_code() != kUnknownSetting && error.server_code() != kUnknownIdentifier) throw;
  }
  // The server is older than 23.1.
  Profile profile = ProfileOf(ReadSettingsRow(http, "0", ""));
  if (!profile.takes_clause()) {
    const std::string name = "min_insert_block_size_rows";
    const std::string other = profile.settings[name].value == "0" ? "1" : "0";
    profile.takes_parameters =
        ProfileOf(ReadSettingsRow(http, "0", "", {{name, other}})).settings[name].value == other;
  }
  return profile;
}

Settings Profile::Changed() const {
  Settings changed;
  for (const auto& [name, setting] : settings) {
    if (setting.changed) changed[name] = setting.value;
  }
  return changed;
}

bool Profile::Allows(const std::string& name, const std::string& value) const {
  const auto found = settings.find(name);
  return found != settings.end() && (!found->second.constrained || found->second.value == value);
}

Settings Profile::ForDefinitions() const {
  // In a Replicated database, the statement would answer with a row for each server.
  Settings wanted = {{"data_type_default_nullable", "0"},
                     {"distributed_ddl_output_mode", "none"},
                     {"flatten_nested", "0"}};
  for (const auto& [name, setting] : settings) {
    if (UnlocksDefinitions(name) && setting.value == "0") wanted[name] = "1";
  }
  std::erase_if(wanted, [&](const auto& each) { return !Allows(each.first, each.second); });
  return wanted;
}

}  // namespace partload::cluster
