#include "route/views/copier.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/file.h"
#include "base/sql_lexer.h"
#include "model/definition.h"
#include "route/expression.h"
#include "route/sharding.h"

namespace partload::route {
namespace {

// What `SELECT a, b FROM db.t` or `SELECT * FROM db.t` gives. Nothing for any other SELECT.
std::optional<Names> CopiedColumns(const std::string& select, const Table& table) {
  const std::vector<SqlToken> tokens = TokenizeSql(select);
  constexpr size_t kTail = 4;
  if (tokens.size() < kTail + 2 || !tokens[0].Is("SELECT")) return std::nullopt;
  const auto from = tokens.end() - kTail;
  if (!from[0].Is("FROM") || from[1].Value() != table.database || !from[2].Is(".") ||
      from[3].Value() != table.name) {
    return std::nullopt;
  }
  Names names;
  if (tokens.size() == kTail + 2 && tokens[1].Is("*")) {
    for (const ColumnDef& column : table.columns) {
      if (column.insertable()) names.insert(column.name);
    }
    return names;
  }
  for (auto token = tokens.begin() + 1; token < from; token += 2) {
    const bool named =
        token->kind == SqlToken::Kind::kWord || token->kind == SqlToken::Kind::kQuotedName;
    if (!named || (token + 1 != from && !token[1].Is(","))) return std::nullopt;
    names.insert(token->Value());
  }
  return names;
}

}  // namespace

class Copier::Blocks {
 public:
  explicit Blocks(const std::string& folder) : file_(MakeScratchFile(folder)) {}

  void Append(const types::Block& block) {
    if (runs_.empty() || runs_.back().fields != block.fields) runs_.push_back({block.fields});
    runs_.back().blocks.push_back({block.rows, block.native.size()});
    file_.Write(block.native);
  }

  void Read(const std::function<void(const types::Block&)>& take) const {
    std::string buffer;
    uint64_t offset = 0;
    for (const Run& run : runs_) {
      for (const auto [rows, bytes] : run.blocks) {
        if (buffer.size() < bytes) buffer.resize(bytes);
        if (file_.ReadAt(offset, buffer.data(), bytes) != bytes)
          throw Error(ErrorKind::kTemporary, "a view's rows were cut short in the temp folder");
        offset += bytes;
        take({run.fields, rows, {buffer.data(), bytes}});
      }
    }
  }

 private:
  struct Size {
    uint64_t rows;
    uint64_t bytes;
  };
  struct Run {
    std::vector<types::Field> fields;
    std::vector<Size> blocks;
  };

  const File file_;
  std::vector<Run> runs_;
};

Copier::Copier(const Plan& plan, const Layout& source, std::string folder)
    : plan_(plan), source_(source), folder_(std::move(folder)) {}

// A block may leave a column to its default, so that must be the same in both tables.
bool Copier::KeepsRows(const View& view, const Table& target) const {
  const Table& table = view.before_sharding ? source_.target : source_.local;
  const std::optional<Names> copied = CopiedColumns(view.select, table);
  const auto changes_asterisk = [](const auto& each) {
    return each.first.starts_with("asterisk_");
  };
  if (!copied || source_.target.columns != source_.local.columns ||
      std::ranges::any_of(source_.settings, changes_asterisk)) {
    return false;
  }
  Names given;
  Names read = ColumnsIn(source_.sharding_key, table);
  for (const ColumnDef& column : table.columns) {
    // Another view may give a MATERIALIZED column its value, but an input cannot.
    if (!column.stored() || !column.insertable()) {
      if (column.default_kind == "ALIAS" || (column.stored() && view.source.empty())) continue;
      return false;
    }
    const ColumnDef* other = FindColumn(target, column.name);
    if (other == nullptr || *other != column) return false;
    given.insert(column.name);
    read.merge(ColumnsIn(column.default_expression, table));
  }
  return given == *copied && std::ranges::includes(given, read);
}

std::optional<Feed> Copier::WayOf(const View& view) const {
  const Layout& layout = std::ranges::find(plan_.fed, view.target, &FedTable::key)->layout;
  // The builder of a Null table checks no constraint, and rows of two views share their parts.
  const auto has_constraints = [](const Table& table) {
    return !Definition::Parse(table.create_query).constraints.empty();
  };
  if ((source_.local.discards() &&
       (has_constraints(source_.target) || has_constraints(source_.local))) ||
      std::ranges::count(plan_.recipe.views, view.target, &View::target) > 1 ||
      std::ranges::count(view.shards, 0) > 0 || !KeepsRows(view, layout.target)) {
    return std::nullopt;
  }
  Feed feed{.table = view.target, .copied = true};
  const Sharding sharding(source_);
  if (layout.target.distributed()) {
    feed.shard = 0;
  } else if (view.before_sharding || sharding.key().empty()) {
    feed.shard = view.shards.at(view.before_sharding ? 0 : sharding.ShardOf(0) - 1);
    feed.on_same_shards = !view.before_sharding && feed.shard == sharding.ShardOf(0);
  } else if (layout.shards.weights == source_.shards.weights) {
    feed.sharding_key = sharding.key();  // Its shards are on the source's servers, in their order.
    feed.on_same_shards = true;
  } else {
    return std::nullopt;
  }
  return feed;
}

void Copier::Take(Feed way) {
  if (!blocks_) blocks_ = std::make_shared<Blocks>(folder_);
  way.drain = std::bind_front(&Blocks::Read, blocks_);
  feeds_.push_back(std::move(way));
}

void Copier::Append(const types::Block& block) {
  if (blocks_) blocks_->Append(block);
}

}  // namespace partload::route
