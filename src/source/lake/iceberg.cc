#include "source/lake/iceberg.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <map>

#include "base/error.h"
#include "base/text.h"

namespace partload::source {
namespace {

[[noreturn]] void RefuseFeature(const std::string& feature, const std::string& hint) {
  throw Error(
      ErrorKind::kCheck,
      fmt::format("the Iceberg table has {}, which partload cannot read faithfully", feature),
      hint);
}

// `node` is a schema, or any part of one.
void CheckIcebergSchema(const nlohmann::json& node, std::string column) {
  constexpr const char* kHint =
      "export the table with the engine that wrote it, and load the files";
  if (node.is_object()) {
    column = node.value("name", column);
    if (node.contains("initial-default"))
      RefuseFeature("a default value for the column " + column, kHint);
    for (const char* key : {"type", "element", "key", "value"}) {
      // The engine drops the fraction of a second.
      if (node.contains(key) && node[key] == "time")
        RefuseFeature(fmt::format("the type time in the column {}", column), kHint);
    }
  }
  if (!node.is_structured()) return;
  for (const nlohmann::json& child : node) CheckIcebergSchema(child, column);
}

void CheckIcebergDeletes(const nlohmann::json& summary, int format_version) {
  constexpr const char* kHint = "compact the table first, as Spark's rewrite_data_files does";
  if (summary.value("total-equality-deletes", "0") != "0") RefuseFeature("equality deletes", kHint);
  if (format_version > 2 && summary.value("total-delete-files", "0") != "0")
    RefuseFeature("deletion vectors", kHint);
}

}  // namespace

bool IsIcebergMetadata(std::string_view name) {
  return (name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")) &&
         name.find_first_of("0123456789") == (name.starts_with('v') ? 1 : 0);
}

std::string LatestIcebergMetadata(const std::vector<std::string>& names) {
  std::map<uint64_t, std::vector<std::string>> by_number;
  for (const std::string& name : names) {
    if (!IsIcebergMetadata(name)) continue;
    // 00012-UUID.metadata.json, or v12.metadata.json. A bare UUID is a file not yet committed.
    const size_t start = name.starts_with('v') ? 1 : 0;
    const size_t end = name.find_first_of("-.");
    const std::optional<uint64_t> number = ParseUnsigned(name.substr(start, end - start));
    if (number && name.find('.') != 36) by_number[*number].push_back(name);
  }
  const char* hint = "name the metadata file that the table's catalog points to";
  if (by_number.empty())
    throw Error(ErrorKind::kCheck, "the Iceberg table's metadata files have no numbers", hint);
  // Two latest ones are rival commits. Two first ones are two tables that had the same folder.
  for (const std::vector<std::string>& rivals : {by_number.rbegin()->second, by_number[0]}) {
    if (rivals.size() < 2) continue;
    throw Error(
        ErrorKind::kCheck,
        fmt::format("the Iceberg table has both {} and {}, so its latest snapshot is unclear",
                    rivals[0], rivals[1]),
        hint);
  }
  return by_number.rbegin()->second.at(0);
}

std::string IcebergVersion(const std::string& metadata) {
  try {
    const nlohmann::json table = nlohmann::json::parse(metadata);
    const int format_version = table.at("format-version");
    if (format_version > 3) RefuseFeature(fmt::format("format version {}", format_version), "");
    if (!table.contains("schemas")) CheckIcebergSchema(table.at("schema"), "");
    for (const nlohmann::json& schema : table.value("schemas", nlohmann::json::array())) {
      if (schema.at("schema-id") == table.at("current-schema-id")) CheckIcebergSchema(schema, "");
    }
    const nlohmann::json id = table.value("current-snapshot-id", nlohmann::json());
    for (const nlohmann::json& snapshot : table.value("snapshots", nlohmann::json::array())) {
      if (snapshot.at("snapshot-id") != id) continue;
      CheckIcebergDeletes(snapshot.value("summary", nlohmann::json::object()), format_version);
      return id.dump();
    }
    return "none";
  } catch (const nlohmann::json::exception& error) {
    throw Error(ErrorKind::kBadInput,
                fmt::format("the Iceberg table's metadata is damaged: {}", error.what()));
  }
}

}  // namespace partload::source
