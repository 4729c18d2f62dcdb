#include "cluster/client.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/codes.h"

namespace partload::cluster {
namespace {

// With other values, a statement could succeed with its work undone, cancel another, or have a
// result.
const Settings& StatementSettings() {
  static const Settings settings = {
      {"alter_partition_verbose_result", "0"},  {"async_insert", "0"},
      {"ignore_drop_queries_probability", "0"}, {"insert_deduplication_token", ""},
      {"read_overflow_mode", "throw"},          {"replace_running_query", "0"},
      {"skip_unavailable_shards", "0"},         {"timeout_overflow_mode", "throw"},
  };
  return settings;
}

// With other values, a result could be old, short, longer or spelled otherwise.
const Settings& SelectSettings() {
  static const Settings settings = {
      {"additional_result_filter", ""},
      {"distinct_overflow_mode", "throw"},
      {"empty_result_for_aggregation_by_empty_set", "0"},
      {"extremes", "0"},
      {"format_tsv_null_representation", "\\N"},
      {"group_by_overflow_mode", "throw"},
      {"limit", "0"},
      {"offset", "0"},
      {"output_format_tsv_crlf_end_of_line", "0"},
      {"prefer_column_name_to_alias", "0"},
      {"read_overflow_mode", "throw"},
      {"replace_running_query", "0"},
      {"result_overflow_mode", "throw"},
      {"set_overflow_mode", "throw"},
      {"skip_unavailable_shards", "0"},
      {"sort_overflow_mode", "throw"},
      {"timeout_overflow_mode", "throw"},
      {"use_query_cache", "0"},
  };
  return settings;
}

// Adds those of `needed` that the profile does not have by default.
void AddWhereChanged(const Profile& profile, const Settings& needed, Settings& settings) {
  for (const auto& [name, value] : needed) {
    const auto found = profile.settings.find(name);
    if (found != profile.settings.end() &&
        (found->second.changed || found->second.value != value)) {
      settings.emplace(name, value);
    }
  }
}

// Sets to 0 those of `names` that the profile has changed, if the user may.
void LiftWhereAllowed(const Profile& profile, std::initializer_list<const char*> names,
                      Settings& settings) {
  for (const char* name : names) {
    if (profile.Allows(name, "0") && profile.settings.at(name).changed) settings.emplace(name, "0");
  }
}

}  // namespace

const Profile& Client::profile() {
  if (!profile_) {
    const std::lock_guard lock(profiles_->mutex);
    profile_ = profiles_->by_endpoint[endpoint()];
  }
  if (!profile_) ReadProfileAgain();
  return *profile_;
}

void Client::ReadProfileAgain() {
  profile_ = std::make_shared<const Profile>(Profile::Read(http_));
  const std::lock_guard lock(profiles_->mutex);
  profiles_->by_endpoint[endpoint()] = profile_;
}

std::string Client::Apply(Settings settings, HttpRequest& request) {
  // A long statement's progress would outgrow the headers that libcurl and proxies take.
  LiftWhereAllowed(profile(), {"send_progress_in_http_headers"}, request.parameters);
  std::erase_if(settings,
                [&](const auto& each) { return !profile().settings.contains(each.first); });
  if (settings.empty()) return "";
  if (profile().takes_clause()) {
    std::vector<std::string> assignments;
    assignments.reserve(settings.size());
    for (const auto& [name, value] : settings) {
      assignments.push_back(name + " = " + (ParseUnsigned(value) ? value : SqlString(value)));
    }
    return " SETTINGS " + Join(assignments, ", ");
  }
  if (!profile().takes_parameters) {
    throw Error(ErrorKind::kCheck,
                fmt::format("a proxy in front of {} drops the setting {}, which partload relies on",
                            endpoint(), settings.begin()->first),
                "name the server itself in --host");
  }
  request.parameters.merge(settings);
  return "";
}

void Client::Execute(const Statement& statement) {
  HttpRequest request{.content_encoding = statement.content_encoding, .changes_data = true};
  Settings settings = statement.settings;
  AddWhereChanged(profile(), StatementSettings(), settings);
  std::string sql = statement.sql + Apply(std::move(settings), request);
  if (!statement.id.empty()) {
    request.parameters["query_id"] = statement.id;
    sql = fmt::format("/* {} */ {}", statement.id, sql);
  }
  if (statement.format.empty()) {
    request.body = sql;
  } else {
    request.parameters["query"] = sql + " FORMAT " + statement.format;
    request.body = statement.data;
  }
  const SteadyClock::time_point start = SteadyClock::now();
  const std::string reply = http_.Post(request);
  if (!Trim(reply).empty()) throw http_.Refusal(200, reply, true);
  const auto progress = profile().settings.find("send_progress_in_http_headers");
  if (progress != profile().settings.end() && progress->second.value == "1") RequireSurvival(start);
}

// A server that reports progress sends the status 200 before it has done the work. If it then dies,
// a proxy may pass that on as a whole, empty reply.
void Client::RequireSurvival(SteadyClock::time_point start) {
  const InterruptShield shield;
  std::string doubt = "it has restarted";
  try {
    const std::chrono::seconds uptime(ParseUnsigned(SelectValue("SELECT uptime()")).value_or(0));
    if (uptime > Since(start)) return;
  } catch (const Error& error) {
    doubt = error.message();
  }
  throw Error(ErrorKind::kOutcomeUnknown,
              fmt::format("{} may have stopped in the middle of its reply: {}", endpoint(), doubt));
}

std::vector<Row> Client::SelectTable(const std::string& sql, Settings settings,
                                     const std::string& id) {
  HttpRequest request;
  AddWhereChanged(profile(), SelectSettings(), settings);
  LiftWhereAllowed(profile(), {"max_result_rows", "max_result_bytes", "max_rows_to_read"},
                   settings);
  // Starting threads to format a few rows is a third of such a query's cost. It is not worth a
  // clause that the statement would otherwise lack.
  constexpr char kParallelFormatting[] = "output_format_parallel_formatting";
  if (!settings.empty() && profile().Allows(kParallelFormatting, "0"))
    settings.emplace(kParallelFormatting, "0");
  // The comment makes each query new to a caching proxy.
  const std::string text = fmt::format("{}{} FORMAT TabSeparatedWithNames /* {} */", sql,
                                       Apply(std::move(settings), request), RandomHex(16));
  if (!id.empty()) request.parameters["query_id"] = id;
  request.body = text;
  const std::string reply = http_.Post(request);
  std::optional<std::vector<Row>> rows = SplitTable(reply);
  if (!rows) throw http_.Refusal(200, reply.substr(reply.rfind('\n', reply.size() - 2) + 1), false);
  return std::move(*rows);
}

std::vector<Row> Client::Select(const std::string& sql, const Settings& settings) {
  std::vector<Row> rows = SelectTable(sql, settings, "");
  rows.erase(rows.begin());
  for (Row& row : rows) std::ranges::transform(row, row.begin(), UnescapeTsv);
  return rows;
}

std::vector<Record> Client::SelectRecords(const std::string& sql) {
  const std::vector<Row> rows = SelectTable(sql, {}, "");
  std::vector<Record> records;
  for (size_t i = 1; i < rows.size(); ++i) records.emplace_back(rows[0], rows[i]);
  return records;
}

std::vector<Record> Client::SelectRecordsOnce(const std::string& sql) {
  if (!answers_) return SelectRecords(sql);
  auto& known = answers_->by_endpoint_and_sql;
  std::unique_lock lock(answers_->mutex);
  if (const auto found = known.find({endpoint(), sql}); found != known.end()) return found->second;
  lock.unlock();
  std::vector<Record> records = SelectRecords(sql);
  lock.lock();
  return known[{endpoint(), sql}] = std::move(records);
}

std::string Client::SelectValue(const std::string& sql) {
  const std::vector<Row> rows = Select(sql);
  return rows.empty() ? "" : rows[0][0];
}

std::string Client::SendVerbatim(const std::string& sql, const Settings& parameters) {
  return http_.Post({.parameters = parameters, .body = sql});
}

void Client::ExecuteVerbatim(const std::string& sql, const std::string& database,
                             const std::string& id) {
  const std::string text = id.empty() ? sql : fmt::format("/* {} */ {}", id, sql);
  HttpRequest request{.body = text, .changes_data = true};
  LiftWhereAllowed(profile(), {"send_progress_in_http_headers"}, request.parameters);
  if (!database.empty()) request.parameters["database"] = database;
  if (!id.empty()) request.parameters["query_id"] = id;
  http_.Post(request);
}

// Whether a query that is sent with this id runs under it. Throws if another query has the id.
bool Client::HasQueryId(const std::string& id) {
  try {
    return SelectTable("SELECT queryID()", {}, id).back()[0] == id;
  } catch (const Error& error) {
    if (error.server_code() != kUnknownFunction) throw;
    return false;  // Before 21.9 there is no telling.
  }
}

bool Client::KeepsQueryIds() { return HasQueryId("partload-" + RandomHex(16)); }

bool Client::IsRunning(const std::string& id) {
  try {
    if (HasQueryId(id)) return false;
  } catch (const Error& error) {
    if (error.server_code() != kQueryIdInUse) throw;
    return true;
  }
  return SelectValue(fmt::format("SELECT count() FROM system.processes WHERE "
                                 "position(query, concat('/* ', {}, ' */')) > 0",
                                 SqlString(id))) != "0";
}

}  // namespace partload::cluster
