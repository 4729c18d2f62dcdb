#include "insert/insert.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "insert/block_file.h"
#include "plan/definition.h"
#include "plan/release.h"

namespace partload::insert {
namespace {

constexpr Release kFirstWithTokens{22, 2};

// The table's own value, else the replica's, else 0.
void MoveDurably(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) == 0) {
    File::OpenToRead(to).Sync();
    SyncDirectory(ParentPath(to));
    return;
  }
  // They are on different file systems.
  const File source = File::OpenToRead(from);
  const File copy = File::Create(to);
  std::string buffer(kMiB, '\0');
  while (const size_t size = source.Read(buffer.data(), buffer.size())) {
    copy.Write({buffer.data(), size});
  }
  copy.Sync();
  SyncDirectory(ParentPath(to));
  RemoveTree(from);
}

Settings InsertSettings(const Plan& plan, const std::string& name) {
  const Release release = OldestRelease(plan.layout);
  // The file becomes one block, so that a repeat is cut into the same parts.
  Settings settings = {{"min_insert_block_size_rows", "0"},
                       {"min_insert_block_size_bytes", std::to_string(kGiB)}};
  if (release >= Release{21, 11}) settings["async_insert"] = "0";
  // Without a token, the server would take equal rows in another file for a repeat.
  settings["insert_deduplicate"] = release >= kFirstWithTokens ? "1" : "0";
  if (release >= kFirstWithTokens) settings["insert_deduplication_token"] = name;
  if (release >= Release{24, 7}) {
    settings["deduplicate_blocks_in_dependent_materialized_views"] = "1";
  }
  if (plan.layout.local.distributed()) settings["insert_distributed_sync"] = "1";
  return settings;
}

}  // namespace

std::string SpoolPath(const Plan& plan, const std::string& name) {
  return plan.spool_dir + "/" + name;
}

std::vector<StagedPart> Spool(const Plan& plan, const BuiltPart& part, const std::string& name) {
  PARTLOAD_CHECK(!plan.spool_dir.empty());
  if (!IsDirectory(plan.spool_dir)) {
    MakeDirectories(plan.spool_dir);
    SyncDirectory(ParentPath(AbsolutePath(plan.spool_dir)));
  }
  MoveDurably(part.path, SpoolPath(plan, name));
  std::vector<StagedPart> staged;
  for (const int replica : plan.shard(part.shard).destinations) {
    staged.push_back({.name = name,
                      .shard = part.shard,
                      .replica = replica,
                      .extra = !staged.empty(),
                      .rows = part.rows,
                      .bytes = part.bytes});
  }
  return staged;
}

void Send(const Plan& plan, cluster::Client& client, const StagedPart& part,
          const std::string& query_id) {
  const BlockFileContents file = ReadBlockFile(SpoolPath(plan, part.name));
  const Table& table = plan.layout.local;
  const std::string& database = plan.shard(part.shard).replicas.at(part.replica).database;
  cluster::Request request{
      .sql = fmt::format("INSERT INTO {} ({}) FORMAT Native",
                         SqlName(database.empty() ? table.database : database, table.name),
                         file.columns),
      .parameters = InsertSettings(plan, part.name),
      .body = file.body,
      .content_encoding = file.content_encoding,
      .changes_data = true};
  if (!query_id.empty()) request.parameters["query_id"] = query_id;
  client.Send(request);
}

DeduplicationWindow WindowOf(const Plan& plan) {
  const Table& table = plan.layout.local;
  if (!table.engine.ends_with("MergeTree") || OldestRelease(plan.layout) < kFirstWithTokens) {
    return {};
  }
  const bool shared = table.replicated() || table.engine.starts_with("Shared");
  DeduplicationWindow window{UINT64_MAX, shared ? UINT64_MAX : 0};
  for (const Shard& shard : plan.layout.shards) {
    for (const int index : shard.destinations) {
      const auto setting = [&](const char* name) {
        return MergeTreeSetting(table, shard.replicas.at(index), name).value_or(0);
      };
      window.parts =
          std::min(window.parts, setting(shared ? "replicated_deduplication_window"
                                                : "non_replicated_deduplication_window"));
      window.seconds = std::min(window.seconds, setting("replicated_deduplication_window_seconds"));
    }
  }
  return window.parts == UINT64_MAX || (shared && window.seconds == 0) ? DeduplicationWindow{}
                                                                       : window;
}

bool Deduplicates(const Plan& plan) { return WindowOf(plan).parts > 0; }

uint64_t MostPartitionsInFile(const Plan& plan) {
  uint64_t most = 100;
  if (const auto found = plan.layout.settings.find("max_partitions_per_insert_block");
      found != plan.layout.settings.end() && found->second != "0") {
    most = std::min(most, ParseUnsigned(found->second).value_or(most));
  }
  // Half of the window is left to other people's inserts.
  const uint64_t window = WindowOf(plan).parts;
  return window == 0 ? most : std::clamp<uint64_t>(window / 2, 1, most);
}

}  // namespace partload::insert
