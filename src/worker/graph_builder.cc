#include "worker/graph_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/process.h"
#include "model/copies.h"
#include "model/definition.h"
#include "route/budget.h"
#include "route/views/copier.h"
#include "route/views/feeder.h"
#include "route/views/install.h"
#include "route/views/read_columns.h"

namespace partload::worker {
namespace {

// A block is held by the feeder, by the engine's queue, as columns, and again by shard.
constexpr uint64_t kCopiesOfBlock = 5;
// Each has writers and a spill's index in memory beside its leader's.
constexpr size_t kMostFollowers = 2;

uint64_t ViewBlockBytes(const Share& share) {
  return std::clamp(share.memory_bytes / 40, 4 * kMiB, 32 * kMiB);
}

// What the turns of one batch share.
struct Graph {
  const Plan& plan;
  write::BuildContext context;
  BuilderMaker make;
  uint64_t lookup_bytes = route::InstallLookups(context.engine, plan.recipe);
  std::list<Plan> tables;  // Those of the turns. A turn's feeds refer to them afterwards.
  int work_dirs = 0;
  route::Mapping spare;  // From a turn to the next, which copies its rows.
};

// A table's plan, for rows that go to the shards that `way` says.
const Plan& PlanOfWay(Graph& graph, const route::Feed& way) {
  Plan& table = graph.tables.emplace_back(BuildPlan(graph.plan, way.table));
  Layout& layout = table.recipe.layout;
  if (way.shard != 0) PinToShard(layout, way.shard);
  if (!way.sharding_key.empty()) layout.sharding_key = way.sharding_key;
  return table;
}

std::string NewWorkDir(Graph& graph) {
  return fmt::format("{}/{}", graph.context.work_dir, ++graph.work_dirs);
}

std::unique_ptr<write::Builder> NewBuilderOf(Graph& graph, const Plan& table, const Share& share,
                                             route::Mapping* spare) {
  const write::BuildContext& context = graph.context;
  const auto sink = [&context, key = table.table](std::vector<BuiltPart> parts) {
    for (BuiltPart& part : parts) part.table = key;
    context.sink(std::move(parts));
  };
  return graph.make(table.table, {table.recipe,
                                  context.engine,
                                  share,
                                  NewWorkDir(graph),
                                  sink,
                                  context.spill_listener,
                                  {},
                                  spare});
}

bool HasViews(const Plan& plan, const std::string& key) {
  return std::ranges::count(plan.recipe.views, key, &View::source) > 0;
}

std::string Feeding(const Plan& plan, const std::string& key) {
  return "feeding " + std::ranges::find(plan.fed, key, &FedTable::key)->label;
}

// Some rows' way into one table, and through its views.
class Turn {
 public:
  // The rows go to the shards that `way` says. Without `feeds`, the views have seen them already.
  Turn(Graph& graph, const route::Feed& way, bool feeds) : table_(PlanOfWay(graph, way)) {
    const Layout& layout = table_.recipe.layout;
    Share share = graph.context.share;
    bool builds = !layout.local.discards();
    std::vector<route::Feed> copies;
    if (feeds && HasViews(graph.plan, way.table)) {
      const bool repeatable = route::RoutesRepeatably(layout);
      if (repeatable) copier_.emplace(graph.plan, layout, graph.context.work_dir);
      // Else the table and its views could disagree on a rand() or a now().
      copies = StartFeeder(graph, builds && !repeatable);
      builds &= repeatable;
    }
    const uint64_t taken =
        graph.lookup_bytes + (feeder_ ? kCopiesOfBlock * ViewBlockBytes(share) : 0);
    share.memory_bytes -= std::min(taken, share.memory_bytes / 2);
    if (builds)
      builder_ = NewBuilderOf(graph, table_, share, copier_ || way.copied ? &graph.spare : nullptr);
    for (route::Feed& copy : copies) {
      if (!TryToLead(graph, copy, share)) copier_->Take(std::move(copy));
    }
  }

  void Append(const types::Block& block) {
    if (block.rows == 0) return;
    rows_ += block.rows;
    if (builder_) builder_->Append(block);
    if (copier_) copier_->Append(block);
    if (feeder_) feeder_->Append(block);
  }

  void Take(const route::Feed& feed, const Share& share) {
    feed.drain([&](const types::Block& block) {
      Append(block);
      if (ResidentBytes() > route::CrowdedBytes(share)) MakeRoom();
    });
    if (feeder_) feeder_->Flush();
  }

  void MakeRoom() {
    if (builder_) builder_->MakeRoom();
  }

  // Adds its feeds to `feeds`. Rows that it has kept for a later turn count only as read.
  RowCounts Finish(std::vector<route::Feed>& feeds) {
    if (copier_) std::ranges::move(copier_->Finish(), std::back_inserter(feeds));
    if (feeder_) std::ranges::move(feeder_->Finish(), std::back_inserter(feeds));
    feeder_.reset();
    RowCounts counts = builder_ ? builder_->Finish() : RowCounts{};
    if (table_.recipe.layout.local.discards()) counts.collapsed = rows_;
    counts.read = rows_;
    for (const auto& follower : followers_) {
      RowCounts copied = follower->Finish();
      copied.read = rows_;
      PARTLOAD_CHECK(copied.AddsUp());
      counts.fed += copied.staged;
    }
    return counts;
  }

  double Fullness() const { return builder_ ? builder_->Fullness() : 0; }

 private:
  // For the views that do more than copy rows, if there are any. Returns the ways of the others.
  std::vector<route::Feed> StartFeeder(Graph& graph, bool keep_rows) {
    std::vector<route::Feed> copies;
    route::FeederOptions options{.keep_rows = keep_rows,
                                 .block_bytes = ViewBlockBytes(graph.context.share)};
    std::vector<std::string> selects;
    const std::vector<View>& views = graph.plan.recipe.views;
    for (int i = 0; i < std::ssize(views); ++i) {
      if (views[i].source != table_.table) continue;
      if (std::optional<route::Feed> way = copier_ ? copier_->WayOf(views[i]) : std::nullopt) {
        copies.push_back(std::move(*way));
        continue;
      }
      options.views.push_back(i);
      selects.push_back(views[i].select);
    }
    if (selects.empty()) return copies;
    Plan& seen = graph.tables.emplace_back(table_);
    if (!keep_rows) route::KeepReadColumns(selects, seen.recipe.layout);
    feeder_.emplace(graph.context.engine, graph.plan, seen, std::move(options));
    return copies;
  }

  // A copy that differs only in its order is written from this table's memory.
  bool TryToLead(Graph& graph, const route::Feed& copy, const Share& share) {
    if (!builder_ || !copy.on_same_shards || HasViews(graph.plan, copy.table) ||
        followers_.size() == kMostFollowers) {
      return false;
    }
    const Plan& table = PlanOfWay(graph, copy);
    if (!write::CanLead(table_.recipe, table.recipe)) return false;
    followers_.push_back(NewBuilderOf(graph, table, share, nullptr));
    write::Lead(*builder_, *followers_.back(), Feeding(graph.plan, copy.table));
    return true;
  }

  const Plan& table_;
  std::optional<route::Copier> copier_;
  std::optional<route::Feeder> feeder_;
  std::vector<std::unique_ptr<write::Builder>> followers_;
  std::unique_ptr<write::Builder> builder_;
  uint64_t rows_ = 0;
};

class GraphBuilder : public write::Builder {
 public:
  GraphBuilder(const Plan& plan, write::BuildContext context, BuilderMaker make)
      : graph_{plan, std::move(context), std::move(make)},
        first_(std::make_unique<Turn>(graph_, route::Feed{}, true)) {}

  void Append(const types::Block& block) override { first_->Append(block); }
  void MakeRoom() override { first_->MakeRoom(); }
  double Fullness() const override { return fullness_; }

  RowCounts Finish() override {
    RowCounts own = first_->Finish(feeds_);
    fullness_ = first_->Fullness();
    first_.reset();
    own += BuildKept("");
    // A copy waits for no other table, and goes first, while its source's memory is at hand.
    for (const FedTable& table : graph_.plan.fed) {
      const auto copies = [&](const route::Feed& feed) {
        return feed.copied && feed.table == table.key;
      };
      if (std::ranges::any_of(feeds_, copies)) own.fed += BuildFed(table);
    }
    for (const FedTable& table : graph_.plan.fed) own.fed += BuildFed(table);
    return own;
  }

 private:
  // Returns the rows of its parts, and of those of the copies that it led.
  uint64_t BuildFed(const FedTable& table) {
    try {
      RowCounts counts = RunTurns(table.key, true);
      counts += BuildKept(table.key);
      PARTLOAD_CHECK(counts.AddsUp());
      return counts.staged + counts.fed;
    } catch (const Error& error) {
      throw error.Within(Feeding(graph_.plan, table.key));
    }
  }

  RowCounts BuildKept(const std::string& key) {
    RowCounts counts = RunTurns(key, false);
    counts.read = 0;  // They were counted when the views saw them.
    return counts;
  }

  // One turn for each way in which feeds come to the table's shards.
  RowCounts RunTurns(const std::string& key, bool feeds) {
    std::map<std::pair<int, std::string>, std::vector<route::Feed>> by_way;
    for (const route::Feed& feed : feeds_) {
      if (feed.table == key) by_way[{feed.shard, feed.sharding_key}].push_back(feed);
    }
    std::erase_if(feeds_, [&](const route::Feed& feed) { return feed.table == key; });
    RowCounts counts;
    for (auto& [way, its_feeds] : by_way) {
      if (!its_feeds[0].copied) graph_.spare = {};
      Turn turn(graph_, its_feeds[0], feeds);
      for (const route::Feed& feed : its_feeds) turn.Take(feed, graph_.context.share);
      its_feeds.clear();  // That frees their files.
      counts += turn.Finish(feeds_);
      if (key.empty()) fullness_ += turn.Fullness();
    }
    return counts;
  }

  Graph graph_;
  std::vector<route::Feed> feeds_;
  std::unique_ptr<Turn> first_;
  double fullness_ = 0;
};

}  // namespace

std::unique_ptr<write::Builder> NewGraphBuilder(const Plan& plan, write::BuildContext context,
                                                BuilderMaker make) {
  return std::make_unique<GraphBuilder>(plan, std::move(context), std::move(make));
}

void TryFedTables(const Plan& plan, const write::BuildContext& context, const BuilderMaker& make) {
  Graph graph{plan, context, make};
  const auto try_table = [&](const std::string& key, const Layout& layout) {
    const int shard = key.empty() || layout.target.distributed() ? 0 : 1;
    if (!key.empty() && HasViews(plan, key)) {
      const Turn views(graph, {key, shard}, true);
    }
    const Turn parts(graph, {key, shard}, false);
  };
  if (!plan.fed.empty()) try_table("", plan.recipe.layout);
  for (const FedTable& table : plan.fed) try_table(table.key, table.layout);
}

Recipe EngineRecipe(const Plan& plan) {
  Recipe recipe = TablePlan(plan, "").value().recipe;
  if (plan.fed.empty()) return recipe;
  // A TTL that moves parts needs only that its volume or disk exists, in the engine's one policy.
  std::map<std::string, std::vector<std::string>> volumes;
  std::set<std::string> disks;
  for (const Plan& table : TablePlans(plan)) {
    const Layout& layout = table.recipe.layout;
    if (!Definition::Parse(layout.local.create_query).moves) continue;
    recipe.layout.local = layout.local;
    for (const Volume& volume : layout.volumes) {
      std::ranges::copy_if(volume.disks, std::back_inserter(volumes[volume.name]),
                           [&](const std::string& disk) { return disks.insert(disk).second; });
    }
  }
  recipe.layout.volumes.clear();
  for (auto& [name, its_disks] : volumes) {
    if (its_disks.empty()) its_disks.push_back("partload_" + name);
    recipe.layout.volumes.push_back({name, its_disks});
  }
  return recipe;
}

}  // namespace partload::worker
