#include "write/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "route/default_filler.h"
#include "route/direct_router.h"
#include "route/engine_router.h"
#include "route/slot.h"
#include "route/spill/spill.h"
#include "route/state_versions.h"
#include "write/outlet.h"
#include "write/part_collector.h"
#include "write/part_format.h"

namespace partload::write {
namespace {

// The builder reads no part twice, so caches would only take memory.
constexpr char kEngineConfig[] =
    "<mark_cache_size>0</mark_cache_size>"
    "<index_mark_cache_size>0</index_mark_cache_size>"
    "<uncompressed_cache_size>0</uncompressed_cache_size>"
    "<max_table_size_to_drop>0</max_table_size_to_drop>"
    "<fsync_metadata>0</fsync_metadata>";

constexpr uint64_t kMostPartitionsInBlock = 1000;

uint64_t SpillBytesOf(const BuildContext& context) {
  const auto survives = [](const ColumnDef& column) {
    return !route::HasLaterStateForm(column.type);
  };
  if (!std::ranges::all_of(context.recipe.layout.local.columns, survives)) return 0;
  return route::SpillBytesFor(context.share.spill_limit, context.work_dir, 1);
}

// Each writer runs the user's program, which takes memory before it has any rows.
route::Budget BudgetBesidePrograms(Share share) {
  constexpr uint64_t kShareOfProgram = 768 * kMiB;
  const int programs = static_cast<int>(
      std::clamp<uint64_t>(share.memory_bytes / kShareOfProgram, 1, share.threads));
  share.memory_bytes -= (programs - 1) * route::EngineBytes();
  return {share, programs};
}

struct RoutingShape {
  route::Budget budget;
  uint64_t most_partitions;
  uint64_t spill_bytes;
  route::RowPath::End end = route::RowPath::End::kHere;
};

class RoutingBuilder : public Builder {
 public:
  using SinkMaker = std::function<std::unique_ptr<route::RoutedSink>(
      const route::RowPath&, const std::shared_ptr<route::ScratchDatabase>&)>;

  RoutingBuilder(const BuildContext& context, const RoutingShape& shape, const SinkMaker& make_sink)
      : engine_(context.engine),
        row_path_(context.recipe, shape.end),
        scratch_(std::make_shared<route::ScratchDatabase>(context.engine, context.recipe)),
        routing_{row_path_,
                 *scratch_,
                 shape.budget,
                 SlotExpressionFor(row_path_, *scratch_),
                 shape.most_partitions,
                 context.spare},
        own_(
            row_path_.layout().local,
            std::make_unique<route::Spill>(row_path_.layout().local, shape.budget, context.work_dir,
                                           shape.spill_bytes, context.spill_listener),
            make_sink(row_path_, scratch_)) {}

  void Lead(RoutingBuilder& follower, std::string place) {
    follower.own_.SetPlace(std::move(place));
    outlets_.push_back(&follower.own_);
  }

  void Append(const types::Block& block) override {
    if (block.rows == 0) return;
    try {
      if (filler_ && filler_->fields() != block.fields) std::exchange(filler_, nullptr)->Flush();
      if (!router_) ChooseRoute(block.fields);
      filler_ ? filler_->Add(block) : Route(block);
    } catch (const Error& error) {
      throw route::RowError(error, row_path_.layout().local);
    }
  }

  void MakeRoom() override {
    constexpr double kLeastFullness = 0.2;
    if (!router_) return;
    try {
      if (router_->Fullness() >= kLeastFullness) EndRound(false);
      router_->FreeMemory();
    } catch (const Error& error) {
      throw route::RowError(error, row_path_.layout().local);
    }
  }

  RowCounts Finish() override {
    try {
      if (filler_) filler_->Flush();
      EndRound(true);
      EmptySpill(true);
    } catch (const Error& error) {
      throw route::RowError(error, row_path_.layout().local);
    }
    return own_.Counts();
  }

  double Fullness() const override { return fullness_; }

 private:
  void ChooseRoute(const std::vector<types::Field>& fields) {
    router_ = route::NewDirectRouter(routing_, fields);
    if (!router_) {
      router_ = route::NewEngineRouter(routing_);
      return;
    }
    filler_ = route::DefaultFiller::For(fields, row_path_, engine_, routing_.budget.filler_bytes,
                                        [this](const types::Block& block) { Route(block); });
  }

  void Route(const types::Block& block) {
    if (HasSpilled() && !HasRoomFor(HeldBytes() + block.native.size())) {
      EndRound(false);
      EmptySpill(false);
    }
    if (!router_->Add(block)) {
      EndRound(false);
      if (!router_->Add(block)) {
        // Routers number their buckets differently, so each change would cost a set of parts. This
        // one takes the rest of the batch.
        EmptySpill(false);
        router_.reset();
        router_ = route::NewEngineRouter(routing_);
        PARTLOAD_CHECK(router_->Add(block));
      }
    }
    routed_bytes_ += block.native.size();
  }

  // About what the router's rows would take in the spill. Defaults may have made them larger.
  uint64_t HeldBytes() const {
    const auto weighed = router_->Fullness() * static_cast<double>(routing_.budget.held_bytes);
    return std::max(routed_bytes_, static_cast<uint64_t>(weighed));
  }

  bool HasSpilled() const {
    return std::ranges::any_of(outlets_, [](const Outlet* each) { return !each->spill().empty(); });
  }

  bool HasRoomFor(uint64_t round_bytes) const {
    return std::ranges::all_of(outlets_, [&](const Outlet* each) {
      return each->spill().HasRoomFor(round_bytes, outlets_.size());
    });
  }

  void EndRound(bool last) {
    using enum Outlet::Spilling;
    if (!router_) return;
    fullness_ += router_->Fullness();
    const bool room = HasRoomFor(HeldBytes());
    const bool spills = HasSpilled() || (room && !last);
    const Outlet::Spilling spilling = spills ? kAlways : room ? kIfItSavesParts : kNever;
    routed_bytes_ = 0;
    std::vector<route::RoundTaker> takers;
    takers.reserve(outlets_.size());
    for (Outlet* outlet : outlets_) {
      takers.push_back({outlet->table(),
                        [=](const route::Round& round) { outlet->Take(round, spilling, last); }});
    }
    router_->Drain(spills, takers);
  }

  // The router is empty, and its memory goes to the writers.
  void EmptySpill(bool last) {
    if (router_) router_->FreeMemory();
    for (Outlet* outlet : outlets_) outlet->EmptySpill(last);
  }

  const engine::Engine& engine_;
  const route::RowPath row_path_;
  const std::shared_ptr<route::ScratchDatabase> scratch_;
  const route::RouterContext routing_;
  Outlet own_;
  std::vector<Outlet*> outlets_ = {&own_};  // And those of its followers.
  std::unique_ptr<route::Router> router_;
  std::unique_ptr<route::DefaultFiller> filler_;  // In front of a direct router.
  uint64_t routed_bytes_ = 0;                     // In this round.
  double fullness_ = 0;
};

}  // namespace

engine::EngineOptions EngineForRouting(const Layout& layout, const std::string& path) {
  return {.path = path, .time_zone = layout.time_zone, .config = kEngineConfig};
}

engine::EngineOptions EngineForParts(const Layout& layout, const std::string& path) {
  engine::EngineOptions options = EngineForRouting(layout, path);
  options.config +=
      PartConfig(layout, Definition::Parse(layout.local.create_query), AbsolutePath(path));
  return options;
}

std::unique_ptr<Builder> NewPartBuilder(BuildContext context) {
  MakeDirectories(context.work_dir);
  const bool embedded = context.recipe.build.clickhouse_local.empty();
  const route::Budget budget = embedded ? route::Budget(context.share, context.share.threads)
                                        : BudgetBesidePrograms(context.share);
  const auto make_sink = [&](const route::RowPath& row_path,
                             const std::shared_ptr<route::ScratchDatabase>& scratch) {
    const WriterContext writing{context.recipe, row_path.local(), budget, context.work_dir,
                                context.sender};
    // The router's database is idle while parts are written, so the first writer shares it.
    const auto make_writer = [embedded, writing, &engine = context.engine, scratch](size_t number) {
      auto database =
          number == 0 ? scratch : std::make_shared<route::ScratchDatabase>(engine, writing.recipe);
      auto general = embedded ? NewEmbeddedWriter(writing, database) : NewExternalWriter(writing);
      if (writing.recipe.build.only_engine_writes) return general;
      return NewPlainWriter(writing, std::move(database), std::move(general));
    };
    return std::make_unique<PartCollector>(context.recipe.layout, row_path.local().collapses(),
                                           make_writer, budget, std::move(context.sink));
  };
  return std::make_unique<RoutingBuilder>(
      context, RoutingShape{budget, kMostPartitionsInBlock, SpillBytesOf(context)}, make_sink);
}

bool CanLead(const Recipe& leader, const Recipe& follower) {
  const route::RowPath led(follower);
  // A router checks only its own table's constraints.
  return !follower.layout.local.discards() && led.local().constraints.empty() &&
         std::ranges::is_permutation(leader.layout.local.columns, follower.layout.local.columns) &&
         route::RowPath(leader).PartitionExpression({}) == led.PartitionExpression({});
}

void Lead(Builder& leader, Builder& follower, std::string place) {
  dynamic_cast<RoutingBuilder&>(leader).Lead(dynamic_cast<RoutingBuilder&>(follower),
                                             std::move(place));
}

std::unique_ptr<Builder> NewRoutingBuilder(const BuildContext& context, uint64_t most_partitions,
                                           std::unique_ptr<route::RoutedSink> sink) {
  MakeDirectories(context.work_dir);
  return std::make_unique<RoutingBuilder>(
      context,
      RoutingShape{route::Budget(context.share, 1), most_partitions, 0,
                   route::RowPath::End::kServer},
      [&](const route::RowPath&, const std::shared_ptr<route::ScratchDatabase>&) {
        return std::move(sink);
      });
}

}  // namespace partload::write
