#include "write/builder.h"

#include <fmt/core.h>

#include <utility>

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "route/direct_router.h"
#include "route/engine_router.h"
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

std::string SlotExpressionFor(const route::RowPath& row_path, route::ScratchDatabase& scratch) {
  const std::string& key = row_path.sharding().key();
  if (key.empty()) return row_path.sharding().SlotExpression("");
  const Table& target = row_path.layout().target;
  std::vector<std::string> columns = {"__none UInt8"};
  for (const std::string& name : route::ColumnsIn(key, target)) {
    columns.push_back(fmt::format("{} {}", SqlName(name), route::FindColumn(target, name)->type));
  }
  const std::string description = scratch.Define(fmt::format(
      "DESCRIBE (SELECT {} AS __key FROM null({}))", key, SqlString(Join(columns, ", "))));
  return row_path.sharding().SlotExpression(Split(description, '\t').at(1));
}

// As in RouterContext.
struct RoutingShape {
  route::Budget budget;
  uint64_t most_partitions;
  bool in_pieces;
};

class RoutingBuilder : public Builder {
 public:
  using SinkMaker = std::function<std::unique_ptr<route::RoutedSink>(
      const route::RowPath&, const std::shared_ptr<route::ScratchDatabase>&)>;

  RoutingBuilder(const BuildContext& context, const RoutingShape& shape, const SinkMaker& make_sink)
      : row_path_(context.recipe),
        scratch_(std::make_shared<route::ScratchDatabase>(context.engine, context.recipe)),
        routing_{row_path_,
                 *scratch_,
                 shape.budget,
                 SlotExpressionFor(row_path_, *scratch_),
                 shape.most_partitions,
                 shape.in_pieces} {
    MakeDirectories(context.work_dir);
    sink_ = make_sink(row_path_, scratch_);
  }

  void Append(const types::Block& block) override {
    if (block.rows == 0) return;
    try {
      Route(block);
    } catch (const Error& error) {
      throw route::RowError(error, row_path_.layout().local);
    }
  }

  void MakeRoom() override {
    constexpr double kLeastFullness = 0.2;
    if (!router_ || router_->Fullness() < kLeastFullness) return;
    try {
      EndRound(false);
    } catch (const Error& error) {
      throw route::RowError(error, row_path_.layout().local);
    }
  }

  RowCounts Finish() override {
    try {
      EndRound(true);
    } catch (const Error& error) {
      throw route::RowError(error, row_path_.layout().local);
    }
    return sink_->Counts();
  }

  double Fullness() const override { return fullness_; }

 private:
  void Route(const types::Block& block) {
    if (!router_) router_ = route::NewDirectRouter(routing_, block.fields);
    if (router_) {
      if (router_->Add(block)) return;
      EndRound(false);
      if (router_->Add(block)) return;
    }
    // Each change of routers ends a round, so this one takes the rest of the batch.
    router_.reset();
    router_ = route::NewEngineRouter(routing_);
    PARTLOAD_CHECK(router_->Add(block));
  }

  void EndRound(bool last) {
    if (!router_) return;
    fullness_ += router_->Fullness();
    router_->Drain(*sink_, last);
  }

  const route::RowPath row_path_;
  const std::shared_ptr<route::ScratchDatabase> scratch_;
  const route::RouterContext routing_;
  std::unique_ptr<route::RoutedSink> sink_;
  std::unique_ptr<route::Router> router_;
  double fullness_ = 0;
};

}  // namespace

engine::EngineOptions EngineOptionsFor(const Recipe& recipe, const Share& /*share*/,
                                       const std::string& path) {
  engine::EngineOptions options{
      .path = path, .time_zone = recipe.layout.time_zone, .config = kEngineConfig};
  if (recipe.method == Method::kParts) {
    options.config += PartConfig(recipe.layout, Definition::Parse(recipe.layout.local.create_query),
                                 AbsolutePath(path));
  }
  return options;
}

bool RoutesDirectly(const Recipe& recipe) {
  std::vector<types::Field> fields;
  for (const ColumnDef& column : recipe.layout.target.columns) {
    if (!column.insertable()) continue;
    if (!column.default_expression.empty()) return false;  // A row may leave it empty.
    fields.push_back({column.name, column.type});
  }
  return route::DirectRouterTakes(route::RowPath(recipe), fields);
}

std::unique_ptr<Builder> NewPartBuilder(BuildContext context) {
  const bool embedded = context.recipe.build.clickhouse_local.empty();
  const route::Budget budget(context.share, embedded ? context.share.threads : 1);
  const auto make_sink = [&](const route::RowPath& row_path,
                             const std::shared_ptr<route::ScratchDatabase>& scratch) {
    const WriterContext writing{context.recipe, row_path.local(), budget, context.work_dir};
    // The router's database is idle while parts are written, so the first writer shares it.
    const auto make_writer = [embedded, writing, &engine = context.engine, scratch](size_t number) {
      if (!embedded) return NewExternalWriter(writing);
      return NewEmbeddedWriter(
          writing,
          number == 0 ? scratch : std::make_shared<route::ScratchDatabase>(engine, writing.recipe));
    };
    return std::make_unique<PartCollector>(context.recipe.layout, row_path.local().collapses(),
                                           make_writer, budget, std::move(context.sink));
  };
  // Another program is started for each piece, which small ones would not repay.
  return std::make_unique<RoutingBuilder>(
      context, RoutingShape{budget, kMostPartitionsInBlock, embedded}, make_sink);
}

std::unique_ptr<Builder> NewRoutingBuilder(const BuildContext& context, uint64_t most_partitions,
                                           std::unique_ptr<route::RoutedSink> sink) {
  return std::make_unique<RoutingBuilder>(
      context, RoutingShape{route::Budget(context.share, 1), most_partitions, false},
      [&](const route::RowPath&, const std::shared_ptr<route::ScratchDatabase>&) {
        return std::move(sink);
      });
}

}  // namespace partload::write
