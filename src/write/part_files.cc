#include "write/part_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "write/part_format.h"
#include "write/part_sizes.h"

namespace partload::write {
namespace {

// <partition>_<first>_<last>_<level>. An old-style table has two dates for the partition.
struct PartName {
  std::string directory;
  std::string partition;
  uint64_t first = 0;
  uint64_t last = 0;
  uint64_t level = 0;

  bool Replaces(const PartName& other) const {
    return level > other.level && partition == other.partition && first <= other.first &&
           other.last <= last;
  }
};

std::optional<PartName> ParsePartName(const std::string& directory) {
  std::vector<std::string> words = Split(directory, '_');
  const size_t count = words.size();
  if (count < 4 || words[0] == "tmp" || words[0] == "delete") return std::nullopt;
  const auto first = ParseUnsigned(words[count - 3]);
  const auto last = ParseUnsigned(words[count - 2]);
  const auto level = ParseUnsigned(words[count - 1]);
  if (!first || !last || !level) return std::nullopt;
  words.resize(count - 3);
  return PartName{directory, Join(words, "_"), *first, *last, *level};
}

std::vector<PartName> ActiveParts(const std::string& table_dir) {
  std::vector<PartName> names;
  for (const std::string& directory : ListDirectory(table_dir)) {
    if (auto name = ParsePartName(directory)) names.push_back(std::move(*name));
  }
  std::vector<PartName> merged = names;
  std::erase_if(merged, [](const PartName& name) { return name.level == 0; });
  std::erase_if(names, [&](const PartName& name) {
    return std::ranges::any_of(merged, [&](const PartName& by) { return by.Replaces(name); });
  });
  std::ranges::sort(names, {}, &PartName::first);
  return names;
}

uint64_t TreeBytes(const std::string& directory) {
  uint64_t bytes = 0;
  for (const std::string& name : ListDirectory(directory)) {
    const std::string path = directory + "/" + name;
    bytes += name.ends_with(".proj") ? TreeBytes(path) : File::OpenToRead(path).Size();
  }
  return bytes;
}

void RemoveUnknownFiles(const std::string& directory, const std::vector<std::string>& unknown) {
  // These marks cannot be read without the list, and only a server that knows both asks for them.
  const bool substream_marks =
      PathExists(directory + "/data.cmrk4") || PathExists(directory + "/data.mrk4");
  for (const std::string& name : ListDirectory(directory)) {
    if (name.ends_with(".proj")) RemoveUnknownFiles(directory + "/" + name, unknown);
    if (name == "columns_substreams.txt" && substream_marks) continue;
    if (std::ranges::count(unknown, name) > 0) RemoveTree(directory + "/" + name);
  }
}

void WriteMetadataVersion(const std::string& directory, int64_t version) {
  for (const std::string& name : ListDirectory(directory)) {
    const std::string path = directory + "/" + name;
    if (name.ends_with(".proj")) WriteMetadataVersion(path, version);
    if (name == kMetadataVersionFile) WriteFile(path, std::to_string(version));
  }
}

}  // namespace

std::vector<BuiltPart> TakeParts(const std::string& table_dir, int shard,
                                 const std::string& work_dir) {
  std::vector<BuiltPart> parts;
  for (const PartName& name : ActiveParts(table_dir)) {
    BuiltPart part{.path = fmt::format("{}/part-{}", work_dir, RandomHex(16)),
                   .shard = shard,
                   .partition_id = name.partition};
    RenamePath(table_dir + "/" + name.directory, part.path);
    CheckFileSizes(part.path);
    const auto rows = ParseUnsigned(Trim(ReadFile(part.path + "/count.txt")));
    PARTLOAD_CHECK(rows.has_value());
    part.rows = *rows;
    part.bytes = TreeBytes(part.path);
    if (const std::string uuid = part.path + "/uuid.txt"; PathExists(uuid)) {
      part.uuid = Trim(ReadFile(uuid));
    }
    if (part.rows == 0) {
      RemoveTree(part.path);
    } else {
      parts.push_back(std::move(part));
    }
  }
  return parts;
}

void FitToShard(const BuiltPart& part, const Layout& layout) {
  const std::vector<std::string> unknown = UnknownFiles(layout);
  if (!unknown.empty()) RemoveUnknownFiles(part.path, unknown);
  // With the builder's 0, the part would look older than the table's past ALTERs.
  const int64_t version = layout.shards.metadata_versions.at(part.shard - 1);
  if (version != 0) WriteMetadataVersion(part.path, version);
}

}  // namespace partload::write
