#include "write/part_format.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/quote.h"
#include "model/release.h"

namespace partload::write {
namespace {

struct FormatSetting {
  const char* name;
  const char* before;  // What a server without the setting does; null if it reads any value.
};

constexpr FormatSetting kFormatSettings[] = {
    {"index_granularity", nullptr},
    {"index_granularity_bytes", "0"},
    {"min_index_granularity_bytes", nullptr},
    {"write_final_mark", nullptr},
    {"min_bytes_for_wide_part", "0"},
    {"min_rows_for_wide_part", "0"},
    {"min_compress_block_size", nullptr},
    {"max_compress_block_size", nullptr},
    {"default_compression_codec", nullptr},
    {"compress_marks", "0"},
    {"compress_primary_key", "0"},
    {"marks_compression_codec", nullptr},
    {"primary_key_compression_codec", nullptr},
    {"ratio_of_defaults_for_sparse_serialization", "1"},
    {"replace_long_file_name_to_hash", "0"},
    {"max_file_name_length", nullptr},
    {"use_compact_variant_discriminators_serialization", "0"},
    {"write_marks_for_substreams_in_compact_parts", "0"},
    {"serialization_info_version", "basic"},
    {"string_serialization_version", "single_stream"},
    {"nullable_serialization_version", "basic"},
    {"map_serialization_version", "basic"},
    {"map_serialization_version_for_zero_level_parts", "basic"},
    {"propagate_types_serialization_versions_to_nested_types", "0"},
    {"escape_variant_subcolumn_filenames", "0"},
    {"escape_index_filenames", "0"},
    {"object_serialization_version", "v1"},
    {"dynamic_serialization_version", "v1"},
    {"object_shared_data_serialization_version", "map"},
    {"object_shared_data_serialization_version_for_zero_level_parts", "map"},
    {"text_index_serialization_version", "v0_initial"},
    {"packed_skip_index_max_bytes", "0"},
    {"add_minmax_index_for_numeric_columns", "0"},
    {"add_minmax_index_for_string_columns", "0"},
    {"add_minmax_index_for_temporal_columns", "0"},
    {"add_implicit_sign_column_constraint_for_collapsing_engine", "0"},
    {"optimize_row_order", "0"},
    {"enable_block_number_column", "0"},
    {"enable_block_offset_column", "0"},
    {"assign_part_uuids", "0"},
    // A table may exist only because the server's configuration allows it.
    {"allow_nullable_key", nullptr},
    {"allow_experimental_reverse_key", nullptr},
    {"allow_experimental_replacing_merge_with_cleanup", nullptr},
};

// The builder's table is scratch space, and may be one that new servers would not create.
const Settings& ScratchSettings() {
  static const Settings settings = {
      {"allow_floating_point_partition_key", "1"},
      {"allow_suspicious_indices", "1"},
      {"allow_summing_columns_in_partition_or_order_key", "1"},
      {"allow_coalescing_columns_in_partition_or_order_key", "1"},
      {"allow_dimensions_outside_sorting_key", "1"},
      {"auto_statistics_types", ""},
      {"deduplicate_merge_projection_mode", "rebuild"},
      {"fsync_after_insert", "0"},
      {"fsync_part_directory", "0"},
      {"materialize_statistics_on_merge", "0"},
      {"max_parts_in_total", "1000000000"},
      {"min_age_to_force_merge_seconds", "0"},
      // Otherwise each of a wide part's files has buffers of 2 MiB while it is written.
      {"min_columns_to_activate_adaptive_write_buffer", "20"},
      {"min_free_disk_bytes_to_perform_insert", "0"},
      {"min_free_disk_ratio_to_perform_insert", "0"},
      {"non_replicated_deduplication_window", "0"},
      {"parts_to_delay_insert", "1000000000"},
      {"parts_to_throw_insert", "1000000000"},
      {"prewarm_mark_cache", "0"},
      {"prewarm_primary_key_cache", "0"},
  };
  return settings;
}

// The values on the replicas that answered; nothing for one that lacks the setting.
std::vector<std::optional<std::string>> ReplicaValues(const Layout& layout, const char* name) {
  std::vector<std::optional<std::string>> values;
  for (const Settings& settings : layout.shards.merge_tree_settings) {
    const auto found = settings.find(name);
    values.push_back(found == settings.end() ? std::nullopt : std::optional(found->second));
  }
  return values;
}

bool AllReplicasHave(const Layout& layout, const char* name) {
  const auto values = ReplicaValues(layout, name);
  return !values.empty() && std::ranges::count(values, std::optional<std::string>()) == 0;
}

// Where replicas disagree, the older form wins.
std::optional<std::string> CommonValue(const Layout& layout, const FormatSetting& setting) {
  std::optional<std::string> common;
  for (const std::optional<std::string>& value : ReplicaValues(layout, setting.name)) {
    if (setting.before != nullptr && (!value || value == setting.before)) return setting.before;
    if (!common) common = value;
  }
  return common;
}

Settings FormatSettings(const Layout& layout) {
  Settings settings;
  for (const FormatSetting& setting : kFormatSettings) {
    if (const auto value = CommonValue(layout, setting)) settings[setting.name] = *value;
  }
  // These servers know sparse columns, but read them only in a table that writes them.
  if (OldestRelease(layout) < Release{23, 5}) {
    settings["ratio_of_defaults_for_sparse_serialization"] = "1";
  }
  return settings;
}

std::string PolicyConfig(const Layout& layout, const std::string& path) {
  // Ours comes first and so takes every part; the others only have to exist.
  std::vector<Volume> volumes = {{"partload_build", {"partload_build"}}};
  volumes.insert(volumes.end(), layout.volumes.begin(), layout.volumes.end());
  std::string disks;
  std::string policy;
  int number = 0;
  for (const Volume& volume : volumes) {
    policy += fmt::format("<{}>", volume.name);
    for (const std::string& disk : volume.disks) {
      policy += fmt::format("<disk>{}</disk>", XmlText(disk));
      if (disk == "default") continue;
      disks += fmt::format("<{0}><path>{1}/disk{2}/</path></{0}>", disk, XmlText(path), number++);
    }
    policy +=
        fmt::format("<perform_ttl_move_on_insert>0</perform_ttl_move_on_insert></{}>", volume.name);
  }
  return fmt::format(
      "<storage_configuration><disks>{0}</disks><policies><{1}><volumes>{2}</volumes></{1}>"
      "</policies></storage_configuration>",
      disks, kBuildPolicy, policy);
}

}  // namespace

Settings PartSettings(const Layout& layout, const Definition& table, const route::Names& known,
                      const BuildOptions& build) {
  if (table.old_style()) return {};
  Settings settings = table.settings;
  for (const char* name : {"storage_policy", "disk", "table_disk"}) settings.erase(name);
  if (table.moves) settings["storage_policy"] = SqlString(kBuildPolicy);

  for (const auto& [name, value] : FormatSettings(layout)) {
    if (known.contains(name)) settings.emplace(name, SqlString(value));
  }
  for (const auto& [name, value] : ScratchSettings()) {
    if (known.contains(name)) settings[name] = SqlString(value);
  }
  // A size that the table or the server's configuration has chosen stands.
  constexpr char kLeastWide[] = "min_bytes_for_wide_part";
  if (const auto least = settings.find(kLeastWide);
      build.least_wide_bytes != 0 && !table.settings.contains(kLeastWide) &&
      least != settings.end() && least->second == "'10485760'") {
    least->second = std::to_string(build.least_wide_bytes);
  }
  // A Replicated ATTACH silently drops a part whose files equal those of an earlier one.
  if (build.part_uuids ||
      (layout.local.replicated() && AllReplicasHave(layout, "assign_part_uuids"))) {
    settings["assign_part_uuids"] = "1";
  }
  return settings;
}

std::string PartConfig(const Layout& layout, const Definition& table, const std::string& path) {
  if (table.moves) return PolicyConfig(layout, path);
  if (!table.old_style()) return "";
  Settings settings = FormatSettings(layout);
  settings["index_granularity_bytes"] = "0";
  for (const char* name : {"parts_to_delay_insert", "parts_to_throw_insert"}) {
    settings[name] = ScratchSettings().at(name);
  }
  if (layout.local.replicated() && AllReplicasHave(layout, "assign_part_uuids")) {
    settings["assign_part_uuids"] = "1";
  }
  // Settings that came after the engine's release.
  for (const char* name : {"text_index_serialization_version"}) settings.erase(name);
  std::string config;
  for (const auto& [name, value] : settings) {
    config += fmt::format("<{0}>{1}</{0}>", name, XmlText(value));
  }
  return fmt::format("<merge_tree>{}</merge_tree>", config);
}

std::vector<std::string> UnknownFiles(const Layout& layout) {
  const Release oldest = OldestRelease(layout);
  std::vector<std::string> files;
  if (oldest < Release{25, 8}) files.emplace_back("columns_substreams.txt");
  if (oldest < Release{23, 4}) files.emplace_back(kMetadataVersionFile);
  if (oldest < Release{20, 9}) files.emplace_back("default_compression_codec.txt");
  return files;
}

}  // namespace partload::write
