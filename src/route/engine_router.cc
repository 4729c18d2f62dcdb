#include "route/engine_router.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "base/quote.h"
#include "base/text.h"
#include "route/entrance.h"

namespace partload::route {
namespace {

constexpr size_t kMostEntrances = 16;

// Whole partitions of one shard, which are written together.
struct PartitionRange {
  uint64_t slot = 0;
  uint64_t first = 0;
  uint64_t last = 0;
  uint64_t partitions = 0;
  uint64_t rows = 0;
};

class EngineRouter : public Router {
 public:
  explicit EngineRouter(RouterContext context)
      : context_(std::move(context)), scratch_(context_.scratch), row_path_(context_.row_path) {}

  bool Add(const types::Block& block) override {
    if (!stream_ || block.fields != entrances_[current_].fields()) {
      CloseStream();
      const std::vector<types::Field> sent = row_path_.Sent(block.fields);
      if (rows_ > 0 && (sent != sent_ || held_bytes_ >= context_.budget.held_bytes)) return false;
      if (sent != sent_) CreateStore(sent);
      OpenStream(block.fields);
    }
    stream_->Append(block.native);
    rows_ += block.rows;
    // Defaults can make a row any size, so the table is weighed now and then.
    const uint64_t room =
        context_.budget.held_bytes - std::min(held_bytes_, context_.budget.held_bytes);
    streamed_bytes_ += block.native.size();
    if (weighed_input_bytes_ == 0 ||
        streamed_bytes_ * growth_ >= std::min(room, context_.budget.held_bytes / 4)) {
      CloseStream();
    }
    return true;
  }

  double Fullness() const override {
    return (static_cast<double>(held_bytes_) + static_cast<double>(streamed_bytes_) * growth_) /
           static_cast<double>(context_.budget.held_bytes);
  }

  void Drain(bool by_bucket, std::span<const RoundTaker> takers) override {
    const auto take = [&](const Round& round) {
      for (const RoundTaker& taker : takers) taker.take(round);
    };
    CloseStream();
    if (rows_ == 0) return take({});
    const std::vector<types::Field> output = row_path_.Output(sent_);
    Round round;
    for (const PartitionRange& range : Ranges(by_bucket)) {
      RoutedRows rows{.shard = row_path_.sharding().ShardOf(range.slot),
                      .bucket = BucketOf(range.first),
                      .rows = range.rows,
                      .row_bytes = held_bytes_ / rows_,
                      .fields = output,
                      .join_bytes = context_.budget.block_bytes};
      rows.select = fmt::format(
          "SELECT {} FROM {} WHERE __slot = {} AND __partition BETWEEN {} AND {}",
          rows.ColumnList(), scratch_.Name("store"), range.slot, range.first, range.last);
      if (const uint64_t most = row_path_.MostRowsInBlock(); most != 0) {
        // A Memory table gives its blocks whole, but ARRAY JOIN cuts them.
        rows.select =
            fmt::format("SELECT {} FROM ({}) ARRAY JOIN [0] AS __once SETTINGS max_block_size = {}",
                        rows.ColumnList(), rows.select, most);
      }
      rows.produce = [this, select = rows.select](const ByteSink& consume) {
        scratch_.connection().Stream(select, "Native", consume);
      };
      round.push_back(std::move(rows));
    }
    take(round);
    scratch_.connection().Execute("TRUNCATE TABLE " + scratch_.Name("store"));
    rows_ = held_bytes_ = 0;
  }

 private:
  void DropEntrances() {
    for (Entrance& entrance : entrances_) entrance.Drop();
    entrances_.clear();
  }

  void CreateStore(const std::vector<types::Field>& sent) {
    DropEntrances();
    const std::string store = scratch_.Name("store");
    if (!sent_.empty()) scratch_.connection().Execute(fmt::format("DROP TABLE {} SYNC", store));
    scratch_.Define(
        fmt::format("CREATE TABLE {} (__slot UInt64, __partition UInt64 DEFAULT {}, {}) "
                    "ENGINE = Memory",
                    store, row_path_.PartitionExpression(sent), row_path_.LocalElements(sent)));
    sent_ = sent;
  }

  void OpenStream(const std::vector<types::Field>& fields) {
    current_ = std::ranges::find(entrances_, fields, &Entrance::fields) - entrances_.begin();
    if (current_ == entrances_.size()) {
      if (entrances_.size() == kMostEntrances) DropEntrances();
      entrances_.emplace_back(row_path_, scratch_, fields, context_.slot, sent_,
                              scratch_.Name("store"));
      current_ = entrances_.size() - 1;
    }
    // Many tiny blocks would be slow to filter and take far more memory than their rows.
    stream_.emplace(
        scratch_.connection(),
        fmt::format("INSERT INTO {} SETTINGS min_insert_block_size_rows = 32768, "
                    "min_insert_block_size_bytes = 4194304{}",
                    entrances_[current_].input(), SessionZoneSetting(row_path_.layout())),
        "Native");
  }

  void CloseStream() {
    if (!stream_) return;
    stream_->Finish();
    stream_.reset();
    const std::string weight = scratch_.connection().Query(
        fmt::format("SELECT total_bytes FROM system.tables WHERE database = {} AND name = 'store'",
                    SqlString(scratch_.database())));
    const uint64_t before = held_bytes_;
    held_bytes_ = ParseUnsigned(Trim(weight)).value_or(0);
    growth_ = std::max(1.0, static_cast<double>(held_bytes_ - before) / (streamed_bytes_ + 1));
    weighed_input_bytes_ += streamed_bytes_;
    streamed_bytes_ = 0;
  }

  // Each bucket costs a scan of the store, so partitions share about 128 of them.
  uint64_t BucketOf(uint64_t partition) const {
    const int shard_bits = std::bit_width(row_path_.layout().shards.size() - 1);
    return partition >> (64 - std::max(7 - shard_bits, 2));
  }

  // Splits each shard's rows between partitions: into buckets, or into ranges that fit a block if
  // they can.
  std::vector<PartitionRange> Ranges(bool by_bucket) {
    const uint64_t most_rows = row_path_.KeepsInputOrder()
                                   ? rows_
                                   : context_.budget.block_bytes / (held_bytes_ / rows_ + 1);
    std::vector<PartitionRange> ranges;
    for (const std::string& line : scratch_.Lines(
             fmt::format("SELECT __slot, __partition, count() FROM {} GROUP BY 1, 2 ORDER BY 1, 2",
                         scratch_.Name("store")))) {
      const std::vector<std::string> numbers = Split(line, '\t');
      const uint64_t slot = ParseUnsigned(numbers.at(0)).value();
      const uint64_t partition = ParseUnsigned(numbers.at(1)).value();
      const uint64_t rows = ParseUnsigned(numbers.at(2)).value();
      const auto ends = [&](const PartitionRange& range) {
        return range.slot != slot || range.partitions == context_.most_partitions ||
               (by_bucket ? BucketOf(range.first) != BucketOf(partition)
                          : range.rows + rows > most_rows);
      };
      if (ranges.empty() || ends(ranges.back())) {
        ranges.push_back({.slot = slot, .first = partition});
      }
      ranges.back().last = partition;
      ranges.back().rows += rows;
      ++ranges.back().partitions;
    }
    return ranges;
  }

  const RouterContext context_;
  ScratchDatabase& scratch_;
  const RowPath& row_path_;

  std::vector<types::Field> sent_;  // What the store was made for; empty before it is.
  std::vector<Entrance> entrances_;
  size_t current_ = 0;  // The entrance that `stream_` feeds.
  std::optional<engine::InsertStream> stream_;

  uint64_t rows_ = 0;
  uint64_t held_bytes_ = 0;  // In the store, without what the open stream has taken.
  uint64_t streamed_bytes_ = 0;
  uint64_t weighed_input_bytes_ = 0;
  double growth_ = 1;  // Bytes in the store for each byte of input.
};

}  // namespace

std::unique_ptr<Router> NewEngineRouter(RouterContext context) {
  if (context.spare != nullptr) *context.spare = {};
  return std::make_unique<EngineRouter>(std::move(context));
}

}  // namespace partload::route
