#include "precheck/history.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "cluster/describe.h"
#include "cluster/parts.h"
#include "source/net/urls.h"
#include "source/source.h"

namespace partload::precheck {
namespace {

constexpr uint64_t kComparedBytes = 64 * kKiB;
// A guess is not worth a slow start, as with a million files of one size.
constexpr size_t kMostFilesCompared = 2000;
constexpr size_t kMostCopiesNamed = 5;

// Finds the loaded file that another is likely to be a copy of.
class Originals {
 public:
  explicit Originals(std::vector<Input> loaded) {
    // The latest are the likeliest.
    std::ranges::reverse(loaded);
    for (Input& input : loaded) by_size_[input.size].push_back(std::move(input));
  }

  const Input* Find(const Input& input) {
    for (const Input& loaded : by_size_[input.size]) {
      if (looked_at_.size() >= kMostFilesCompared || ++pairs_ > kMostFilesCompared * 100) break;
      if (loaded.name != input.name && LooksLike(input, loaded)) return &loaded;
    }
    return nullptr;
  }

 private:
  bool LooksLike(const Input& input, const Input& loaded) {
    // A move keeps a file's modification time, and a copy keeps an object's ETag.
    const bool same_version = !input.version.empty() && input.version == loaded.version;
    if (source::IsUrl(input.name) || source::IsUrl(loaded.name)) return same_version;
    const std::string ends = EndsOf(loaded);
    if (!ends.empty()) return ends == EndsOf(input);
    return same_version || BaseName(input.name) == BaseName(loaded.name);
  }

  // A fingerprint of a local file's start, middle and end. Empty if it is gone or has changed.
  std::string EndsOf(const Input& input) {
    const auto [found, fresh] = looked_at_.try_emplace(input.name + '\0' + input.version);
    if (!fresh || access(input.name.c_str(), R_OK) != 0) return found->second;
    const std::optional<Input> now = source::StatLocal(input.name, input.label);
    if (!now || now->size != input.size || now->version != input.version) return "";
    const File file = File::OpenToRead(input.name);
    const uint64_t size = std::min(input.size, kComparedBytes);
    std::string bytes(3 * size, '\0');
    for (uint64_t i = 0; i < 3; ++i)
      file.ReadAt((input.size - size) * i / 2, &bytes[i * size], size);
    return found->second = Fingerprint(bytes);
  }

  std::map<uint64_t, std::vector<Input>> by_size_;
  std::map<std::string, std::string> looked_at_;
  size_t pairs_ = 0;
};

}  // namespace

std::optional<Check> CheckNotEmptied(const cluster::Servers& servers, const Plan& plan,
                                     const std::string& skipped) {
  const Table& table = plan.recipe.layout.local;
  // Other engines, such as Null, need not keep what they are given.
  if (!table.engine.ends_with("MergeTree") && !table.distributed()) return std::nullopt;
  for (const Shard& shard : plan.placement.shards) {
    for (const Replica& replica : shard.replicas) {
      if (!replica.problem.empty()) continue;
      cluster::Client client = servers.Connect(replica.endpoint);
      const std::string sql =
          fmt::format("SELECT sum(total) FROM ({})", cluster::RowsByPartitionQuery(replica, table));
      if (cluster::TrySelectValue(client, sql) != "0") return std::nullopt;
    }
  }
  return Check{
      "empty-table", Check::Level::kWarn,
      fmt::format("the table is empty, though the journal says that it has loaded {}", skipped),
      "if it was truncated, --again loads the rows again"};
}

std::optional<Check> CheckForCopies(journal::Journal& journal, journal::TableKey table,
                                    const std::vector<Input>& wanted) {
  std::set<uint64_t> sizes;
  for (const Input& input : wanted) {
    if (input.repeatable && input.size > 0) sizes.insert(input.size);
  }
  if (sizes.empty()) return std::nullopt;
  Originals originals(journal.LoadedOfSizes(table, sizes));
  std::vector<std::string> lines;
  uint64_t copies = 0;
  for (const Input& input : wanted) {
    const Input* original = input.repeatable ? originals.Find(input) : nullptr;
    if (original == nullptr || ++copies > kMostCopiesNamed) continue;
    lines.push_back(fmt::format("{} looks like a copy of {}, which is loaded", input.label,
                                original->label == input.label ? original->name : original->label));
  }
  if (copies == 0) return std::nullopt;
  if (copies > lines.size())
    lines.push_back("so do " + FormatCount(copies - lines.size(), "other file"));
  return Check{"copies", Check::Level::kWarn, Join(lines, "\n"),
               "loading a copy doubles its rows; leave it out unless you mean that"};
}

}  // namespace partload::precheck
