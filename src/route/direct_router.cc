#include "route/direct_router.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/pool.h"
#include "base/quote.h"
#include "route/rows/gatherer.h"
#include "route/rows/row_store.h"

namespace partload::route {
namespace {

// A row's number in its group's list, which may have room for as many more.
constexpr uint64_t kBytesBesideRow = 2 * sizeof(uint32_t);
// The engine's table is emptied after this many rows, so that it uses the same memory again.
constexpr uint64_t kMostRowsInEngine = 1 << 19;
constexpr size_t kKeyPieceBytes = 256 * kKiB;

// The row numbers of each shard and partition, in input order. A key is the shard's first slot,
// above 32 bits of the partition's hash.
using Groups = std::map<uint64_t, std::vector<uint32_t>>;

// Takes the first of as few equal shares as leave none above `most`.
std::span<uint32_t> TakeEvenShare(std::span<uint32_t>& rows, size_t most) {
  const size_t shares = (rows.size() + most - 1) / most;
  const size_t count = (rows.size() + shares - 1) / shares;
  return std::exchange(rows, rows.subspan(count)).first(count);
}

class DirectRouter : public Router {
 public:
  // `read` is the columns that the keys depend on.
  DirectRouter(RouterContext context, RowLayout layout, Names read)
      : context_(std::move(context)),
        layout_(std::move(layout)),
        most_bytes_(std::min(context_.budget.stored_bytes, RowStore::kMostBytes / 2)),
        keys_table_(context_.scratch.Name("keys")) {
    TakeSpareMemory();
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

  ~DirectRouter() override {
    if (context_.spare != nullptr && store_) *context_.spare = store_->TakeMapping();
  }

  bool Add(const types::Block& block) override {
    if (block.fields != layout_.input) return false;
    const uint64_t needed = RowStore::BytesFor(layout_, block, kBytesBesideRow);
    if (empty()) {
      if (!store_ || needed > most_bytes_) {
        store_.emplace(layout_, std::max(most_bytes_, needed), kBytesBesideRow);
      }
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
    if (store_->rows() - grouped_rows_ >= kMostRowsInEngine) ReadGroups();
    return true;
  }

  double Fullness() const override {
    return store_ ? static_cast<double>(store_->bytes()) / static_cast<double>(most_bytes_) : 0;
  }

  void Drain(bool /*by_bucket*/, std::span<const RoundTaker> takers) override {
    if (empty()) {
      for (const RoundTaker& taker : takers) taker.take({});
      return;
    }
    ReadGroups();
    // Each taker sorts the groups in place, and needs them in input order.
    for (const RoundTaker& taker : takers)
      Give(&taker == &takers.back() ? std::exchange(groups_, {}) : Groups(groups_), taker);
    store_->Clear();
    grouped_rows_ = 0;
  }

  void FreeMemory() override {
    if (empty()) store_.reset();
  }

 private:
  // Only if it is nearly as large as the budget allows.
  void TakeSpareMemory() {
    if (context_.spare == nullptr) return;
    Mapping spare = std::move(*context_.spare);
    if (spare.size() <= most_bytes_ / 4 * 3 || spare.size() > most_bytes_ + RowStore::kOverrun)
      return;
    most_bytes_ = spare.size() - RowStore::kOverrun;
    store_.emplace(layout_, std::move(spare), kBytesBesideRow);
  }

  bool empty() const { return !store_ || store_->rows() == 0; }

  void SendKeys() {
    if (key_blocks_.empty()) return;
    if (!keys_) {
      keys_.emplace(context_.scratch.connection(),
                    fmt::format("INSERT INTO {} ({}) SETTINGS min_insert_block_size_rows = 8192, "
                                "min_insert_block_size_bytes = 4194304{}",
                                keys_table_, NameList(key_names_),
                                SessionZoneSetting(context_.row_path.layout())),
                    "Native");
    }
    keys_->Append(key_blocks_);
    key_blocks_.clear();
  }

  // Adds the rest of the store's rows to `groups_`.
  void ReadGroups() {
    SendKeys();
    if (!keys_) return;
    keys_->Finish();
    keys_.reset();
    // A cache in front of `groups_`.
    std::vector<std::pair<uint64_t, std::vector<uint32_t>*>> recent(1 << 14);
    uint32_t row = grouped_rows_;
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
          group = &groups_[key];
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
    grouped_rows_ = row;
  }

  void Give(Groups groups, const RoundTaker& taker) {
    layout_.SortAs(taker.table);
    store_->RankDictionaries();
    Pool<Gatherer> gatherers([&](size_t) { return std::make_unique<Gatherer>(*store_); });
    Round round;
    const size_t sortable = context_.budget.sort_bytes / Gatherer::SortBytesOfRow(layout_);
    for (auto& [key, group] : groups) {
      for (std::span<uint32_t> rest = group; !rest.empty();) {
        round.push_back(Routed(key, TakeEvenShare(rest, sortable), gatherers));
      }
    }
    taker.take(round);
  }

  RoutedRows Routed(uint64_t key, std::span<uint32_t> rows, Pool<Gatherer>& gatherers) const {
    RoutedRows routed{.shard = context_.row_path.sharding().ShardOf(key >> 32),
                      .bucket = key,
                      .rows = rows.size(),
                      .row_bytes = store_->block_bytes() / store_->rows(),
                      .fields = layout_.output};
    routed.produce = [this, rows, &gatherers](const ByteSink& consume) {
      const auto gatherer = gatherers.Borrow();
      for (std::span<uint32_t> rest = rows; !rest.empty();) {
        const std::span<uint32_t> block =
            TakeEvenShare(rest, store_->RowsWithin(rest, context_.budget.stored_block_bytes));
        gatherer->Sort(block);
        gatherer->WriteBlock(block, consume);
      }
    };
    if (!layout_.sorts) return routed;
    routed.produce_sorted = [rows, &gatherers](const SortedSink& consume) {
      const auto gatherer = gatherers.Borrow();
      gatherer->Sort(rows);
      consume(*gatherer, rows);
    };
    return routed;
  }

  const RouterContext context_;
  RowLayout layout_;
  uint64_t most_bytes_;
  const std::string keys_table_;
  std::vector<size_t> key_fields_;
  std::vector<std::string> key_names_;

  std::optional<RowStore> store_;
  std::optional<engine::InsertStream> keys_;  // Open while some rows have no group.
  std::string key_blocks_;                    // Not sent yet.
  Groups groups_;
  uint32_t grouped_rows_ = 0;  // The first ones of the store.
};

}  // namespace

std::unique_ptr<Router> NewDirectRouter(const RouterContext& context,
                                        const std::vector<types::Field>& fields) {
  const RowPath& row_path = context.row_path;
  if (!row_path.PassesThrough(fields) || row_path.sharding().slots() > UINT32_MAX) return nullptr;
  std::optional<RowLayout> layout = RowLayout::For(fields, row_path.layout().local);
  std::optional<Names> read = row_path.KeyColumns(fields);
  if (!layout || !read) return nullptr;
  return std::make_unique<DirectRouter>(context, std::move(*layout), std::move(*read));
}

}  // namespace partload::route
