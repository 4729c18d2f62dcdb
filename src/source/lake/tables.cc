#include "source/lake/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/file.h"
#include "base/text.h"
#include "source/glob.h"
#include "source/lake/iceberg.h"
#include "source/net/s3.h"
#include "source/source.h"

namespace partload::source {
namespace {

// 00000000000000000012.json
bool IsDeltaCommit(std::string_view name) {
  return name.size() == 25 && name.ends_with(".json") && ParseUnsigned(name.substr(0, 20));
}

// A table is known by a file in one of its folders.
struct LakeMark {
  std::string_view format;
  const char* folder;
  const char* prefix;
  bool (*matches)(std::string_view name);
};

constexpr LakeMark kLakeMarks[] = {
    // Hudi and Paimon can publish Delta or Iceberg metadata beside their own, which may lag.
    {"Hudi", ".hoodie", "hoodie.properties", [](std::string_view) { return true; }},
    {"Paimon", "snapshot", "snapshot-",
     [](std::string_view name) { return ParseUnsigned(name.substr(9)).has_value(); }},
    {kDelta, "_delta_log", "0", [](std::string_view) { return true; }},
    {kIceberg, "metadata", "", IsIcebergMetadata},
};

bool InBucket(const std::string& path) { return path.starts_with(kS3Scheme); }

// As the names of inputs spell it, without a closing '/'. Empty if it cannot be in a table.
std::string LakePathOf(const std::string& argument) {
  std::string path = argument.starts_with("file://") ? argument.substr(7) : argument;
  const size_t scheme = path.find("://");
  if (scheme == std::string::npos) {
    std::error_code missing;
    return std::filesystem::canonical(path, missing).string();
  }
  if (!Lower(path).starts_with("s3")) return "";
  path.erase(path.find_last_not_of('/') + 1);
  return "s3" + path.substr(scheme);
}

// Empty for the root of a disk or of a bucket.
std::string FolderAbove(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos || (InBucket(path) && slash < kS3Scheme.size())
             ? ""
             : path.substr(0, slash);
}

bool MayBeLakeData(const std::string& path) {
  return path.ends_with(".parquet") || path.ends_with(".orc") || path.ends_with(".avro") ||
         Contains(path, ".metadata.json");
}

}  // namespace

bool IsLake(const Input& input) { return !input.snapshot.empty(); }

LakeSnapshot SnapshotOf(const Input& input) {
  return {input.name.ends_with("/_delta_log") ? kDelta : kIceberg, FolderAbove(input.name),
          input.snapshot};
}

void LakeFinder::NoteObject(const std::string& prefix, const std::string& url) {
  searched_.insert(prefix);
  const std::string folder = FolderAbove(url);
  const std::string name = BaseName(url);
  for (const LakeMark& mark : kLakeMarks) {
    if (BaseName(folder) != mark.folder || !name.starts_with(mark.prefix) || !mark.matches(name))
      continue;
    std::string_view& format = formats_[FolderAbove(folder)];
    if (format.empty() || &mark < std::ranges::find(kLakeMarks, format, &LakeMark::format))
      format = mark.format;
  }
}

std::string_view LakeFinder::FormatAt(const std::string& folder) {
  const auto [known, fresh] = formats_.try_emplace(folder);
  const auto covers = [&](const std::string& prefix) { return (folder + "/").starts_with(prefix); };
  if (!fresh || std::ranges::any_of(searched_, covers)) return known->second;
  for (const LakeMark& mark : kLakeMarks) {
    const std::vector<std::string> names =
        folders_.Names(folder + "/" + mark.folder, mark.prefix, true);
    if (std::ranges::any_of(names, mark.matches)) return known->second = mark.format;
  }
  return {};
}

std::optional<LakeFinder::Table> LakeFinder::TableAround(const std::string& file) {
  if (!MayBeLakeData(file) || !(InBucket(file) || file.starts_with('/'))) return std::nullopt;
  if (FolderAbove(file) == last_folder_) return last_table_;
  last_folder_ = FolderAbove(file);
  last_table_.reset();
  for (std::string folder = last_folder_; !folder.empty() && !last_table_;
       folder = FolderAbove(folder)) {
    if (const std::string_view format = FormatAt(folder); !format.empty())
      last_table_ = {folder, format};
  }
  return last_table_;
}

Input LakeFinder::Pin(const Table& table, const std::string& label, std::string metadata) const {
  constexpr uint64_t kMostMetadataBytes = 256 * kMiB;
  if (table.format != kDelta && table.format != kIceberg) {
    throw Error(
        ErrorKind::kCheck,
        fmt::format("{} is a {} table, whose live rows partload cannot tell from its deleted "
                    "and superseded ones",
                    label, table.format),
        "export it with Spark or Flink, and load the files");
  }
  // The engine takes a path for a URL or a pattern, and could read another table.
  const char* misread = InBucket(table.root) ? "%#?*{" : table.format == kDelta ? "%#?*{\\" : "";
  if (const size_t at = table.root.find_first_of(misread); at != std::string::npos) {
    throw Error(ErrorKind::kCheck,
                fmt::format("{}: the engine cannot read a {} table whose path has a {}", label,
                            table.format, table.root[at]),
                "move the table to another path");
  }
  Input input{.name = table.root + (table.format == kDelta ? "/_delta_log" : "/metadata"),
              .ranged = true};
  try {
    if (table.format == kIceberg) {
      input.snapshot = metadata.empty() ? LatestIcebergMetadata(folders_.Names(input.name))
                                        : std::move(metadata);
      const std::string text = folders_.Read(input.name + "/" + input.snapshot, kMostMetadataBytes);
      if (text.size() == kMostMetadataBytes)
        throw Error(ErrorKind::kCheck, "its metadata is over " + FormatSize(kMostMetadataBytes));
      input.version = IcebergVersion(text);
      input.label = fmt::format("{} (Iceberg snapshot {})", label, input.version);
      return input;
    }
    std::vector<std::string> commits = folders_.Names(input.name);
    std::erase_if(commits, [](const std::string& name) { return !IsDeltaCommit(name); });
    if (commits.empty()) throw Error(ErrorKind::kBadInput, "the Delta table's log has no commit");
    const std::string latest = std::ranges::max(commits);
    input.snapshot = std::to_string(std::stoull(latest));
    // A table that is made again in the same folder counts its versions from 0 again.
    input.version = Fingerprint(latest + folders_.Read(input.name + "/" + latest, kMiB));
    input.label = fmt::format("{} (Delta version {})", label, input.snapshot);
    return input;
  } catch (const Error& error) {
    throw Labelled(error, label);
  }
}

std::optional<Input> LakeFinder::TableAt(const std::string& argument) {
  const std::string path = LakePathOf(argument);
  if (path.empty()) return std::nullopt;
  const std::string above = FolderAbove(path);
  if (IsIcebergMetadata(BaseName(path)) && above.ends_with("/metadata"))
    return Pin({FolderAbove(above), kIceberg}, argument, BaseName(path));
  const std::string_view format = !InBucket(path) && IsDirectory(path) ? FormatAt(path) : "";
  return format.empty() ? std::nullopt : std::optional(Pin({path, format}, argument));
}

std::vector<Input> LakeFinder::ReplaceTables(const std::string& argument,
                                             std::vector<Input> files) {
  // Reading one object needs no right to list.
  if (files.size() == 1 && InBucket(files[0].name) && files[0].name == LakePathOf(argument))
    return files;
  last_folder_.clear();
  std::map<std::string, Table> tables;
  for (const Input& file : files) {
    if (const std::optional<Table> table = TableAround(file.name)) tables[table->root] = *table;
  }
  if (tables.empty()) return files;
  const std::vector<std::string> patterns =
      PathExists(argument) ? std::vector{argument} : ExpandBraces(argument);
  std::vector<Input> inputs;
  std::set<std::string> pinned;
  for (Input& file : files) {
    std::string root = FolderAbove(file.name);
    while (!root.empty() && !tables.contains(root)) root = FolderAbove(root);
    if (root.empty()) {
      inputs.push_back(std::move(file));
      continue;
    }
    if (pinned.contains(root)) continue;
    const Table& table = tables.at(root);
    const std::string inside = file.name.substr(root.size());
    const std::string label = file.label.ends_with(inside)
                                  ? file.label.substr(0, file.label.size() - inside.size())
                                  : root;
    const bool whole = std::ranges::any_of(patterns, [&](const std::string& pattern) {
      const std::string path = LakePathOf(pattern);
      return (!path.empty() && MatchesPath(path, root)) || MatchesPath(pattern, label);
    });
    if (whole) {
      inputs.push_back(Pin(table, label));
      pinned.insert(root);
    } else if (LakePathOf(argument) == file.name &&
               named_files_.emplace(root, file.name).first->second == file.name) {
      inputs.push_back(std::move(file));
    } else {
      throw Error(ErrorKind::kCheck,
                  fmt::format("{} is in the {} table {}, whose files also hold deleted and "
                              "superseded rows",
                              file.label, table.format, label),
                  "name the table's folder");
    }
  }
  return inputs;
}

void LakeFinder::RefuseInStream(const Input& input) {
  const std::optional<Table> table = IsLake(input)
                                         ? Table{SnapshotOf(input).root, SnapshotOf(input).format}
                                         : TableAround(input.name);
  if (!table) return;
  throw Error(ErrorKind::kUsage,
              fmt::format("the {} table {} cannot be followed, since its new files may replace "
                          "rows that are loaded",
                          table->format, table->root),
              "load it without --follow");
}

}  // namespace partload::source
