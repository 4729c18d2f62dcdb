#include "write/plain/plain_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/sql_lexer.h"
#include "base/text.h"
#include "base/units.h"
#include "model/release.h"
#include "route/expression.h"
#include "types/type.h"

namespace partload::write {
namespace {

// The oldest release that `make compat` gives these parts to.
constexpr Release kOldestPlainRelease{22, 12};
// ClickHouse stores a longer name under its hash.
constexpr size_t kLongestStreamName = 100;
constexpr uint64_t kLargestGranuleBytes = 10 * kMiB;

// Words of a definition that ask for more than sorted, LZ4-compressed columns. Column names are
// quoted in the column list, so there a bare word is a keyword.
constexpr std::string_view kDemandingWords[] = {
    "CODEC",      "TTL",     "STATISTICS", "STATISTIC", "SETTINGS",   "INDEX", "PROJECTION",
    "CONSTRAINT", "PRIMARY", "DESC",       "COLLATE",   "DESCENDING", "UNIQUE"};

// The starts of the names of table settings that are followed here, or that leave a part's files
// alone.
constexpr std::string_view kKnownSettings[] = {"allow_",
                                               "assign_part_uuids",
                                               "cleanup_",
                                               "disk",
                                               "fsync_",
                                               "inactive_parts_",
                                               "index_granularity",
                                               "max_bytes_to_merge",
                                               "max_parts_",
                                               "max_suspicious_",
                                               "merge_",
                                               "min_age_to_force_merge",
                                               "min_bytes_for_wide_part",
                                               "min_rows_for_wide_part",
                                               "non_replicated_deduplication",
                                               "old_parts_lifetime",
                                               "parts_to_",
                                               "replicated_",
                                               "storage_policy",
                                               "ttl_only_drop_parts"};

// A server's configuration can turn these on for all its tables.
constexpr const char* kDemandingSettings[] = {"add_minmax_index_for_numeric_columns",
                                              "add_minmax_index_for_string_columns",
                                              "add_minmax_index_for_temporal_columns",
                                              "default_compression_codec",
                                              "enable_block_number_column",
                                              "enable_block_offset_column",
                                              "optimize_row_order"};

std::string ValueOf(const Settings& settings, const std::string& name) {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : TokenizeSql(found->second).at(0).Value();
}

bool AsksForMore(std::string_view sql) {
  return std::ranges::any_of(TokenizeSql(sql), [](const SqlToken& token) {
    return token.kind == SqlToken::Kind::kWord &&
           std::ranges::count(kDemandingWords, token.text) > 0;
  });
}

bool HasPlainSettings(const Definition& table, const Settings& settings) {
  const auto is_known = [](const auto& setting) {
    return std::ranges::any_of(kKnownSettings,
                               [&](auto start) { return setting.first.starts_with(start); });
  };
  const auto is_on = [&](const char* name) {
    const std::string value = ValueOf(settings, name);
    return !value.empty() && value != "0";
  };
  return std::ranges::all_of(table.settings, is_known) &&
         std::ranges::none_of(kDemandingSettings, is_on);
}

std::string FileNameOf(std::string_view column) {
  std::string name;
  for (const unsigned char byte : column) {
    const bool plain = byte < 0x80 && (std::isalnum(byte) != 0 || byte == '_');
    name += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return name;
}

// Empty for a type that is not known here.
std::vector<PlainStream> PlainStreams(const ColumnDef& column) {
  using types::Kind;
  const std::string name = FileNameOf(column.name);
  // Arrays with a dot in their names share their lengths.
  if (name.size() > kLongestStreamName || Contains(column.name, ".")) return {};
  if (column.type == "LowCardinality(String)") return {{name}};
  const types::Type whole = types::ParseType(column.type);
  std::vector<PlainStream> streams;
  const types::Type* type = &whole;
  for (; type->kind == Kind::kArray; type = &type->children.front()) {
    streams.push_back({fmt::format("{}.size{}", name, streams.size())});
  }
  if (type->kind == Kind::kNullable) {
    streams.push_back({name + ".null"});
    type = &type->children.front();
  }
  if (!type->children.empty() || (type->kind != Kind::kString && type->size == 0)) return {};
  streams.push_back({name, whole.bare().size == 8});
  return streams;
}

}  // namespace

std::optional<PlainTable> PlainTable::Of(const Layout& layout, const Definition& table,
                                         const Settings& settings) {
  if (table.engine != "MergeTree" || table.old_style() ||
      OldestRelease(layout) < kOldestPlainRelease || AsksForMore(table.clauses) ||
      std::ranges::any_of(table.elements, AsksForMore) || !HasPlainSettings(table, settings)) {
    return std::nullopt;
  }
  const auto number = [&](const char* name, uint64_t unless_set) {
    const std::string value = ValueOf(settings, name);
    return value.empty() ? unless_set : ParseUnsigned(value);
  };
  PlainTable plain{
      .granule_rows = number("index_granularity", 8192).value_or(0),
      .granule_bytes =
          std::min(number("index_granularity_bytes", 10 * kMiB).value_or(0), kLargestGranuleBytes),
      .least_rows = number("min_rows_for_wide_part", 0).value_or(UINT64_MAX),
      .least_bytes = number("min_bytes_for_wide_part", 10 * kMiB).value_or(UINT64_MAX),
      .has_uuids = number("assign_part_uuids", 0) != 0U};
  if (plain.granule_rows == 0 || plain.granule_bytes == 0) return std::nullopt;

  const route::Names partitioning = route::ColumnsIn(table.partition_key, layout.local);
  for (const ColumnDef& column : layout.local.columns) {
    if (!column.stored()) continue;
    plain.columns.push_back({column.name, column.type});
    plain.streams[column.name] = PlainStreams(column);
    if (plain.streams[column.name].empty()) return std::nullopt;
    if (!partitioning.contains(column.name)) continue;
    if (Contains(column.type, "Array(")) return std::nullopt;
    plain.partition_columns.push_back(plain.columns.back());
  }
  if (plain.partition_columns.empty() != table.partition_key.empty()) return std::nullopt;
  return plain;
}

}  // namespace partload::write
