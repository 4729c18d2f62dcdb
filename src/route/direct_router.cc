#include "route/direct_router.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/pool.h"
#include "base/quote.h"
#include "route/rows/gatherer.h"
#include "route/rows/row_store.h"

namespace partload::route {
namespace {

// A row's group in the engine's table, and its number in that group's list.
constexpr uint64_t kBytesBesideRow = 8 + 4;
constexpr size_t kKeyPieceBytes = 256 * kKiB;
// Large enough to be worth a statement and a delivery, and small enough to keep every writer and
// the shipper busy to the end.
constexpr uint64_t kRoutedPieceBytes = 64 * kMiB;

// The row numbers of each shard and partition, in input order. A key is the shard's first slot,
// above 32 bits of the partition's hash.
using Groups = std::map<uint64_t, std::vector<uint32_t>>;

// Some of a shard's blocks, each as its row numbers.
struct Piece {
  int shard = 0;
  size_t turn = 0;  // Its place among the shard's pieces.
  uint64_t rows = 0;
  std::vector<std::span<uint32_t>> blocks;
};

class DirectRouter : public Router {
 public:
  // `read` is the columns that the keys depend on.
  DirectRouter(RouterContext context, RowLayout layout, Names read)
      : context_(std::move(context)),
        layout_(std::move(layout)),
        most_bytes_(std::min(context_.budget.stored_bytes, RowStore::kMostBytes / 2)),
        keys_table_(context_.scratch.Name("keys")) {
    const RowPath& row_path = context_.row_path;
    const std::vector<types::Field>& fields = layout_.output;
    const std::string partition = row_path.PartitionExpression(fields);
    // A block needs a column, even for keys that read none.
    if (std::ranges::none_of(fields,
                             [&](const auto& field) { return read.contains(field.name); })) {
      read.insert(fields[0].name);
    }
    for (size_t field = 0; field < fields.size(); ++field) {
      if (!read.contains(fields[field].name)) continue;
      key_fields_.push_back(field);
      key_names_.push_back(fields[field].name);
    }
    std::string columns;
    for (const std::string& name : read) {
      const ColumnDef& column = *FindColumn(row_path.layout().target, name);
      const bool given = std::ranges::count(key_names_, name) > 0;
      columns += fmt::format("{} {} EPHEMERAL {}, ", SqlName(name), column.type,
                             given ? "" : column.default_expression);
    }
    context_.scratch.Define(fmt::format(
        "CREATE TABLE {} ({}__group UInt64 DEFAULT bitShiftLeft({}, 32) + toUInt32({})) "
        "ENGINE = Memory",
        keys_table_, columns, row_path.sharding().FirstSlotExpression(context_.slot), partition));
  }

  bool Add(const types::Block& block) override {
    if (block.fields != layout_.input) return false;
    const uint64_t needed = RowStore::BytesFor(layout_, block, kBytesBesideRow);
    if (!store_) {
      store_.emplace(layout_, std::max(most_bytes_, needed), kBytesBesideRow);
      keys_.emplace(context_.scratch.connection(),
                    fmt::format("INSERT INTO {} ({}) SETTINGS min_insert_block_size_rows = 8192, "
                                "min_insert_block_size_bytes = 4194304{}",
                                keys_table_, NameList(key_names_),
                                SessionZoneSetting(context_.row_path.layout())),
                    "Native");
    } else if (store_->bytes() + needed > most_bytes_) {
      return false;
    }
    const uint64_t rows_before = store_->rows();
    const size_t keys_before = key_blocks_.size();
    std::vector<std::string_view> columns;
    for (NativeCursor in(block.native); in.left() > 0;) {
      const std::optional<uint64_t> rows = store_->Add(in, columns);
      if (!rows) {
        store_->Truncate(rows_before);
        key_blocks_.resize(keys_before);
        return false;
      }
      if (rows == 0U) continue;
      PutVarint(key_blocks_, key_fields_.size());
      PutVarint(key_blocks_, *rows);
      for (const size_t field : key_fields_) key_blocks_ += columns[field];
    }
    if (key_blocks_.size() >= kKeyPieceBytes) SendKeys();
    return true;
  }

  double Fullness() const override {
    return store_ ? static_cast<double>(store_->bytes()) / static_cast<double>(most_bytes_) : 0;
  }

  void Drain(RoutedSink& sink, bool last) override {
    if (!store_) return sink.TakeRound({}, last);
    Groups groups = ReadGroups();
    store_->RankDictionaries();
    {
      Pool<Gatherer> gatherers([&](size_t) { return std::make_unique<Gatherer>(*store_); });
      std::vector<RoutedRows> round;
      for (Piece& piece : CutPieces(groups)) {
        round.push_back({.shard = piece.shard,
                         .rows = piece.rows,
                         .row_bytes = store_->block_bytes() / store_->rows(),
                         .fields = layout_.output});
        round.back().produce = [&gatherers,
                                blocks = std::move(piece.blocks)](const ByteSink& consume) {
          const auto gatherer = gatherers.Borrow();
          for (const std::span<uint32_t> block : blocks) {
            gatherer->Sort(block);
            gatherer->WriteBlock(block, consume);
          }
        };
      }
      sink.TakeRound(round, last);
    }
    store_.reset();
  }

 private:
  void SendKeys() {
    if (!key_blocks_.empty()) keys_->Append(key_blocks_);
    key_blocks_.clear();
  }

  Groups ReadGroups() {
    SendKeys();
    keys_->Finish();
    keys_.reset();
    Groups groups;
    // A cache in front of `groups`.
    std::vector<std::pair<uint64_t, std::vector<uint32_t>*>> recent(1 << 14);
    uint32_t row = 0;
    const auto add_block = [&](NativeCursor& in) {
      PARTLOAD_CHECK(in.Varint() == 1);
      const uint64_t rows = in.Varint();
      in.String();
      PARTLOAD_CHECK(in.String() == "UInt64");
      for (uint64_t left = rows; left > 0; --left) {
        const uint64_t key = in.Word();
        auto& [known, group] = recent[(key * 0x9e3779b97f4a7c15) >> 50];
        if (known != key || group == nullptr) {
          known = key;
          group = &groups[key];
        }
        group->push_back(row++);
      }
    };
    engine::Connection& connection = context_.scratch.connection();
    connection.Stream("SELECT __group FROM " + keys_table_, "Native",
                      [&](std::string_view bytes, uint64_t) {
                        for (NativeCursor in(bytes); in.left() > 0;) add_block(in);
                      });
    PARTLOAD_CHECK(row == store_->rows());
    connection.Execute("TRUNCATE TABLE " + keys_table_);
    return groups;
  }

  // A group is one block, unless that would be too large. The shards take turns, so that their
  // parts travel at the same time.
  std::vector<Piece> CutPieces(Groups& groups) const {
    const uint64_t full_rows =
        context_.in_pieces ? store_->rows() * kRoutedPieceBytes / (store_->block_bytes() + 1)
                           : UINT64_MAX;
    std::vector<Piece> pieces;
    for (auto& [key, group] : groups) {
      const int shard = context_.row_path.sharding().ShardOf(key >> 32);
      for (std::span<uint32_t> rows = group; !rows.empty();) {
        const size_t fitting = store_->RowsWithin(rows, context_.budget.stored_block_bytes);
        const size_t blocks = (rows.size() + fitting - 1) / fitting;
        const size_t count = (rows.size() + blocks - 1) / blocks;
        if (pieces.empty() || pieces.back().shard != shard) {
          pieces.push_back({shard});
        } else if (pieces.back().rows + count / 2 > full_rows) {
          pieces.push_back({shard, pieces.back().turn + 1});
        }
        pieces.back().rows += count;
        pieces.back().blocks.push_back(rows.first(count));
        rows = rows.subspan(count);
      }
    }
    std::ranges::stable_sort(pieces, {}, &Piece::turn);
    return pieces;
  }

  const RouterContext context_;
  const RowLayout layout_;
  const uint64_t most_bytes_;
  const std::string keys_table_;
  std::vector<size_t> key_fields_;
  std::vector<std::string> key_names_;

  // These exist while it holds rows.
  std::optional<RowStore> store_;
  std::optional<engine::InsertStream> keys_;
  std::string key_blocks_;  // Not sent yet.
};

}  // namespace

bool DirectRouterTakes(const RowPath& row_path, const std::vector<types::Field>& fields) {
  return row_path.PassesThrough(fields) && row_path.sharding().slots() <= UINT32_MAX &&
         RowLayout::For(fields, row_path.layout().local) && row_path.KeyColumns(fields);
}

std::unique_ptr<Router> NewDirectRouter(const RouterContext& context,
                                        const std::vector<types::Field>& fields) {
  const RowPath& row_path = context.row_path;
  if (!DirectRouterTakes(row_path, fields)) return nullptr;
  return std::make_unique<DirectRouter>(context,
                                        RowLayout::For(fields, row_path.layout().local).value(),
                                        row_path.KeyColumns(fields).value());
}

}  // namespace partload::route
