#include "model/json.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"
#include "model/batch.h"
#include "model/job.h"
#include "model/manifest.h"
#include "model/plan_file.h"

// Durations are stored as milliseconds.
template <>
struct nlohmann::adl_serializer<partload::Duration> {
  static void to_json(json& out, const partload::Duration& value) { out = value.count(); }
  static void from_json(const json& in, partload::Duration& value) {
    value = partload::Duration(in.get<int64_t>());
  }
};

namespace partload {

#define PARTLOAD_FIELDS NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

NLOHMANN_JSON_SERIALIZE_ENUM(Method, {{Method::kParts, "parts"}, {Method::kInsert, "insert"}})
NLOHMANN_JSON_SERIALIZE_ENUM(SaveMode, {{SaveMode::kAppend, "append"},
                                        {SaveMode::kRequireEmpty, "require_empty"},
                                        {SaveMode::kTruncate, "truncate"},
                                        {SaveMode::kCustomSql, "custom_sql"},
                                        {SaveMode::kNewTable, "new_table"}})

PARTLOAD_FIELDS(ColumnDef, name, type, default_kind, default_expression)
PARTLOAD_FIELDS(Table, database, name, engine, create_query, columns, partition_key, sorting_key,
                views)
PARTLOAD_FIELDS(Disk, name, data_path, keep_free_bytes)
PARTLOAD_FIELDS(Replica, host, native_port, endpoint, database, problem, version, time_zone,
                table_id, disks, data_path, metadata_version, merge_tree_settings, balanced)
PARTLOAD_FIELDS(Shard, number, weight, internal_replication, replicas, destinations)
PARTLOAD_FIELDS(Volume, name, disks)
PARTLOAD_FIELDS(Layout, target, local, cluster, sharding_key, storage_policy, volumes, version,
                time_zone, settings)

PARTLOAD_FIELDS(ServerOptions, hosts, user, secure, ca_file)

PARTLOAD_FIELDS(Transform, kind, fields, names, query)
PARTLOAD_FIELDS(Computed, column, expression)
PARTLOAD_FIELDS(FileFilter, pattern, suffix, recursive)
PARTLOAD_FIELDS(KafkaOptions, pattern, group, commit_offsets, start, start_timestamp_ms,
                end_timestamp_ms, start_offsets, whole_message, skip_lost)
PARTLOAD_FIELDS(ReadOptions, format, delimiter, encoding, header, escape, decimal, skip_lines,
                nulls, date_format, columns, skip_unknown_columns, settings, max_errors,
                rejects_dir, split_by, ragged_rows, blank_is_null, path_columns, schema, transforms,
                files, kafka, keep_empty_rows, round, computed, where, input_columns,
                zero_dates_null)

PARTLOAD_FIELDS(BuildOptions, clickhouse_local, compatible_mode, only_engine_writes, part_uuids,
                least_wide_bytes, insert_rows)

PARTLOAD_FIELDS(SshLogin, user, port)
PARTLOAD_FIELDS(RestoreOptions, serve, serve_as, serve_cert, serve_key, via, via_collection)
PARTLOAD_FIELDS(ShipOptions, copy_method, ssh, ssh_by_host, ssh_identity, ssh_sudo, exec,
                ssh_options, ssh_hosts, path_map, bytes_per_second, keep_free_bytes, restore)

PARTLOAD_FIELDS(Patience, retries, timeout)
PARTLOAD_FIELDS(Secrets, password, ssh_passwords, query, source)
PARTLOAD_FIELDS(View, name, select, source, target, before_sharding, shards)
PARTLOAD_FIELDS(Copy, id, columns, engine, dictionary, rows, bytes)
PARTLOAD_FIELDS(Binding, name, copy, view, shard)
PARTLOAD_FIELDS(Lookups, copies, bindings, functions)
PARTLOAD_FIELDS(Recipe, method, layout, read, build, views, lookups)
PARTLOAD_FIELDS(Access, server, ship, patience)

void to_json(nlohmann::json& out, const FedTable& table) {
  out = {{"key", table.key}, {"label", table.label}, {"layout", table.layout}};
  out["layout"]["shards"] = table.placement.shards;
}

void from_json(const nlohmann::json& in, FedTable& table) {
  table = {.key = in.at("key").get<std::string>(),
           .label = in.at("label").get<std::string>(),
           .layout = in.at("layout").get<Layout>(),
           .placement = {in.at("layout").at("shards").get<std::vector<Shard>>()}};
  table.layout.shards = TraitsOf(table.placement.shards);
}

// A stored plan has the fields of the recipe and the access side by side, and the shards in its
// layout. Their traits are not stored, because they follow from the shards.
void to_json(nlohmann::json& out, const Plan& plan) {
  out = plan.recipe;
  out.update(plan.access);
  out["job_id"] = plan.job_id;
  out["spool_dir"] = plan.placement.spool_dir;
  out["layout"]["shards"] = plan.placement.shards;
  out["fed"] = plan.fed;
}

void from_json(const nlohmann::json& in, Plan& plan) {
  plan = {.job_id = in.value("job_id", ""),
          .recipe = in.get<Recipe>(),
          .placement = {in.value("/layout/shards"_json_pointer, std::vector<Shard>()),
                        in.value("spool_dir", "")},
          .access = in.get<Access>(),
          .fed = in.value("fed", std::vector<FedTable>())};
  plan.recipe.layout.shards = TraitsOf(plan.placement.shards);
}

PARTLOAD_FIELDS(Share, threads, memory_bytes, bytes_per_second, spill_limit)

// Without the secrets, and without the input arguments, which may hold some.
PARTLOAD_FIELDS(StreamOptions, follow, checkpoint_interval, settle, metrics_address)
PARTLOAD_FIELDS(SinkOptions, sharding_key, split_mode, ssh_passwords_required, time_zone,
                upsert_key, save_mode, custom_sql)
PARTLOAD_FIELDS(Job, name, database, table, method, server, read, build, ship, patience, stream,
                sink, threads, memory_bytes, batch_bytes, spill_limit, temp_dir, master,
                ledger_table, again, commit_every_bytes, replace_partitions, allow_shrink,
                ignore_views)

PARTLOAD_FIELDS(Input, name, label, size, version, repeatable, ranged, snapshot)
PARTLOAD_FIELDS(Slice, input, begin, end, last, first_line, bytes, detected)
PARTLOAD_FIELDS(Batch, number, slices)
PARTLOAD_FIELDS(PlanFile, job, state, plan, batches)

PARTLOAD_FIELDS(RowCounts, read, staged, rejected, filtered, collapsed, expired, rounded_values,
                fed)
PARTLOAD_FIELDS(StagedPart, name, shard, replica, extra, partition_id, rows, bytes, uuid, checksum,
                dates, table, staging_table)
PARTLOAD_FIELDS(Manifest, job_id, table, batch, attempt, rows, parts, memory_percent, first_expiry,
                defaulted)

namespace {

template <typename T>
constexpr int kFormatVersion = 0;
template <>
constexpr int kFormatVersion<Plan> = kPlanVersion;
template <>
constexpr int kFormatVersion<PlanFile> = kPlanVersion;
template <>
constexpr int kFormatVersion<Manifest> = kManifestVersion;

// The earliest version that holds all of it. A release that knows of one table only must refuse
// the parts of several, which it would attach to that one.
int VersionToWrite(const Plan& plan) {
  return plan.fed.empty() && plan.recipe.lookups.empty() ? 1 : kPlanVersion;
}
int VersionToWrite(const PlanFile& file) { return VersionToWrite(file.plan); }
int VersionToWrite(const Manifest& manifest) {
  return manifest.rows.fed == 0 ? 1 : kManifestVersion;
}

// File names and SQL are bytes, and JSON strings are Unicode. A string that is not UTF-8 is
// stored as {"$bytes": [...]}.
void WrapBytes(nlohmann::json& value) {
  if (value.is_structured()) {
    for (nlohmann::json& child : value) WrapBytes(child);
  } else if (value.is_string() && !IsUtf8(value.get_ref<const std::string&>())) {
    const std::string text = value;
    value = {{"$bytes", std::vector<uint8_t>(text.begin(), text.end())}};
  }
}

void UnwrapBytes(nlohmann::json& value) {
  if (value.is_object() && value.contains("$bytes")) {
    const std::vector<uint8_t> bytes = value["$bytes"];
    value = std::string(bytes.begin(), bytes.end());
  } else if (value.is_structured()) {
    for (nlohmann::json& child : value) UnwrapBytes(child);
  }
}

}  // namespace

template <typename T>
std::string ToJson(const T& value) {
  nlohmann::json out = value;
  if constexpr (kFormatVersion<T> != 0) out["format_version"] = VersionToWrite(value);
  WrapBytes(out);
  return out.dump();
}

template <typename T>
T FromJson(std::string_view text) {
  try {
    nlohmann::json in = nlohmann::json::parse(text);
    if (Contains(text, "\"$bytes\"")) UnwrapBytes(in);
    if (kFormatVersion<T> != 0 && in.at("format_version").get<int>() > kFormatVersion<T>) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("format version {} is from a later partload; this one reads up to {}",
                              in["format_version"].get<int>(), kFormatVersion<T>),
                  "upgrade partload");
    }
    return in.get<T>();
  } catch (const nlohmann::json::parse_error& error) {
    // The library's message quotes the text, which may be a secret.
    throw Error(ErrorKind::kUsage, fmt::format("malformed JSON at byte {}", error.byte));
  } catch (const nlohmann::json::exception& error) {
    throw Error(ErrorKind::kUsage, fmt::format("unexpected JSON: {}", error.what()));
  }
}

#define PARTLOAD_JSON_TYPE(T)               \
  template std::string ToJson<T>(const T&); \
  template T FromJson<T>(std::string_view);

PARTLOAD_JSON_TYPE(Job)
PARTLOAD_JSON_TYPE(Plan)
PARTLOAD_JSON_TYPE(PlanFile)
PARTLOAD_JSON_TYPE(Share)
PARTLOAD_JSON_TYPE(Secrets)
PARTLOAD_JSON_TYPE(Input)
PARTLOAD_JSON_TYPE(Slice)
PARTLOAD_JSON_TYPE(Batch)
PARTLOAD_JSON_TYPE(Manifest)
PARTLOAD_JSON_TYPE(StagedPart)
PARTLOAD_JSON_TYPE(RowCounts)

}  // namespace partload
