#include "commit/insert/insert.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "commit/insert/block_file.h"
#include "model/definition.h"
#include "model/release.h"

namespace partload::commit {
namespace {

constexpr Release kFirstWithTokens{22, 2};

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

// Whether the user may have the server heed a token. The second setting outranks the first.
bool MayDeduplicate(const cluster::Profile& profile) {
  return profile.Allows("insert_deduplicate", "1") &&
         (!profile.settings.contains("deduplicate_insert") ||
          profile.Allows("deduplicate_insert", "enable"));
}

Settings InsertSettings(const Plan& plan, const cluster::Profile& profile,
                        const std::string& name) {
  // The file becomes one block, so that a repeat is cut into the same parts.
  Settings settings = {{"min_insert_block_size_rows", "0"},
                       {"min_insert_block_size_bytes", std::to_string(kGiB)},
                       {"use_strict_insert_block_limits", "0"},
                       {"async_insert", "0"}};
  if (profile.release < kFirstWithTokens) {
    // Without a token, the server would take equal rows in another file for a repeat.
    settings["insert_deduplicate"] = "0";
  } else {
    settings["insert_deduplication_token"] = name;
    if (MayDeduplicate(profile)) {
      settings.insert({{"insert_deduplicate", "1"}, {"deduplicate_insert", "enable"}});
    }
  }
  const std::string in_views = "deduplicate_blocks_in_dependent_materialized_views";
  if (profile.release >= Release{24, 7} && profile.Allows(in_views, "1")) settings[in_views] = "1";
  if (plan.recipe.layout.local.distributed()) settings["insert_distributed_sync"] = "1";
  return settings;
}

}  // namespace

std::string SpoolPath(const Plan& plan, const std::string& name) {
  return plan.placement.spool_dir + "/" + name;
}

std::vector<StagedPart> Spool(const Plan& plan, const BuiltPart& part, const std::string& name) {
  PARTLOAD_CHECK(!plan.placement.spool_dir.empty());
  if (!IsDirectory(plan.placement.spool_dir)) {
    MakeDirectories(plan.placement.spool_dir);
    SyncDirectory(ParentPath(AbsolutePath(plan.placement.spool_dir)));
  }
  MoveDurably(part.path, SpoolPath(plan, name));
  std::vector<StagedPart> staged;
  for (const int replica : plan.placement.shard(part.shard).destinations) {
    staged.push_back({.name = name,
                      .shard = part.shard,
                      .replica = replica,
                      .extra = !staged.empty(),
                      .rows = part.rows,
                      .bytes = part.bytes});
  }
  return staged;
}

void SendInsert(const Plan& plan, cluster::Client& client, const StagedPart& part,
                const std::string& query_id) {
  const BlockFileContents file = ReadBlockFile(SpoolPath(plan, part.name));
  const Table& table = plan.recipe.layout.local;
  const std::string& database = plan.placement.shard(part.shard).replicas.at(part.replica).database;
  client.Execute(
      {.sql = fmt::format("INSERT INTO {} ({})",
                          SqlName(database.empty() ? table.database : database, table.name),
                          file.columns),
       .settings = InsertSettings(plan, client.profile(), part.name),
       .id = query_id,
       .format = "Native",
       .data = file.body,
       .content_encoding = file.content_encoding});
}

void CheckSettings(const Plan& plan, cluster::Client& client) {
  client.Select("SELECT 1", InsertSettings(plan, client.profile(), "partload"));
}

std::string WhyRepeatsAreUnsafe(const Plan& plan, const Replica& replica,
                                const cluster::Profile& profile) {
  const Table& table = plan.recipe.layout.local;
  if (table.distributed()) return "the rows go through the Distributed table";
  if (OldestRelease(plan.recipe.layout) < kFirstWithTokens) return "the server is older than 22.2";
  if (!table.engine.ends_with("MergeTree")) return "the table's engine does not deduplicate";
  const bool in_keeper = table.replicated() || table.shared();
  if (WindowOf(plan).parts == 0) {
    return fmt::format("the table's {}replicated_deduplication_window is 0",
                       in_keeper ? "" : "non_");
  }
  // The server pushes a repeat through the views again, even when the table drops it.
  if (!table.views.empty()) return "a materialized view would get its rows again";
  if (replica.balanced && !in_keeper) return "a repeat may reach another server";
  return MayDeduplicate(profile) ? "" : "the user's profile keeps deduplication off";
}

DeduplicationWindow WindowOf(const Plan& plan) {
  const Table& table = plan.recipe.layout.local;
  if (!table.engine.ends_with("MergeTree") ||
      OldestRelease(plan.recipe.layout) < kFirstWithTokens) {
    return {};
  }
  const bool shared = table.replicated() || table.shared();
  DeduplicationWindow window{UINT64_MAX, shared ? UINT64_MAX : 0};
  for (const Shard& shard : plan.placement.shards) {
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

uint64_t MostPartitionsInFile(const Plan& plan) {
  uint64_t most = 100;
  if (const auto found = plan.recipe.layout.settings.find("max_partitions_per_insert_block");
      found != plan.recipe.layout.settings.end() && found->second != "0") {
    most = std::min(most, ParseUnsigned(found->second).value_or(most));
  }
  // Half of the window is left to other people's inserts.
  const uint64_t window = WindowOf(plan).parts;
  return window == 0 ? most : std::clamp<uint64_t>(window / 2, 1, most);
}

}  // namespace partload::commit
