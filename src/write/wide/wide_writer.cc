// Writes a plain table's large parts without the engine, straight from sorted rows.
//
// The engine still gets the columns that the partition key reads, and makes a part of those alone.
// That part proves that the rows are of one partition, and gives its id and its files.
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "write/part_writer.h"
#include "write/wide/wide_part.h"

namespace partload::write {
namespace {

constexpr size_t kPartitionPieceBytes = kMiB;
constexpr uint64_t kPartitionBlockBytes = 8 * kMiB;

Definition PartitionTable(const Definition& table, const PlainTable& plain) {
  Definition partitions{
      .engine = "MergeTree",
      .clauses = fmt::format("PARTITION BY {} ORDER BY tuple()", table.partition_key),
      .settings = table.settings,
      .partition_key = table.partition_key};
  for (const types::Field& column : plain.partition_columns) {
    partitions.elements.push_back(fmt::format("{} {}", SqlName(column.name), column.type));
  }
  return partitions;
}

// Appends a Native block with these of the columns that the gatherer holds.
void AppendColumns(const route::Gatherer& gatherer, uint64_t rows,
                   const std::vector<types::Field>& columns, std::string& out) {
  const route::RowLayout& layout = gatherer.store().layout();
  route::PutVarint(out, columns.size());
  route::PutVarint(out, rows);
  for (const types::Field& column : columns) {
    const size_t field = std::ranges::find(layout.output, column) - layout.output.begin();
    route::PutString(out, column.name);
    route::PutString(out, column.type);
    for (size_t at = layout.first_streams[field]; at < layout.first_streams[field + 1]; ++at) {
      out += gatherer.stream(at);
    }
  }
}

std::string RandomUuid() {
  return fmt::format("{}-{}-4{}-8{}-{}", RandomHex(8), RandomHex(4), RandomHex(3), RandomHex(3),
                     RandomHex(12));
}

class WideWriter : public PartWriter {
 public:
  WideWriter(const WriterContext& context, PlainTable table,
             std::shared_ptr<route::ScratchDatabase> scratch)
      : context_(context),
        table_(std::move(table)),
        partition_table_(PartitionTable(context.table, table_)),
        scratch_(std::move(scratch)),
        engine_(NewEmbeddedWriter(context, scratch_)) {}

  bool TakesWhole(const route::RoutedRows& rows) const override {
    return rows.produce_sorted && rows.rows >= table_.least_rows &&
           rows.bytes() >= table_.least_bytes &&
           std::ranges::is_permutation(rows.fields, table_.columns);
  }

  std::vector<BuiltPart> Write(const route::RoutedRows& rows) override {
    if (!TakesWhole(rows)) return engine_->Write(rows);
    PartFolder folder(fmt::format("{}/part-{}", context_.work_dir, RandomHex(16)));
    WidePart wide(table_, rows.fields, folder);
    const std::optional<std::string> partition_id = WriteRows(rows, wide, folder);
    if (!partition_id) {
      RemoveTree(folder.path());
      return engine_->Write(rows);
    }
    wide.Finish();
    const std::string uuid = table_.has_uuids ? RandomUuid() : "";
    if (!uuid.empty()) folder.WriteChecked("uuid.txt", uuid);
    folder.WriteChecksums();
    return {{.path = folder.path(),
             .shard = rows.shard,
             .partition_id = *partition_id,
             .rows = wide.rows(),
             .bytes = folder.bytes(),
             .uuid = uuid}};
  }

  bool CanMerge() const override { return engine_->CanMerge(); }
  std::vector<BuiltPart> Merge(const std::vector<BuiltPart>& parts) override {
    return engine_->Merge(parts);
  }

 private:
  // Calls `written` while the gatherer holds each granule.
  void WriteGranules(const route::RoutedRows& rows, WidePart& wide,
                     const route::SortedSink& written) const {
    rows.produce_sorted([&](route::Gatherer& gatherer, std::span<const uint32_t> sorted) {
      while (!sorted.empty()) {
        const auto most = sorted.first(std::min<size_t>(table_.granule_rows, sorted.size()));
        const auto granule = most.first(gatherer.store().RowsWithin(most, table_.granule_bytes));
        wide.AddGranule(gatherer, granule);
        written(gatherer, granule);
        sorted = sorted.subspan(granule.size());
      }
    });
  }

  // Returns the partition's id, or nothing if the rows are of several.
  std::optional<std::string> WriteRows(const route::RoutedRows& rows, WidePart& wide,
                                       PartFolder& folder) {
    if (table_.partition_columns.empty()) {
      WriteGranules(rows, wide, [](route::Gatherer&, std::span<const uint32_t>) {});
      return "all";
    }
    if (!partitions_) {
      partitions_ = NewEmbeddedWriter(
          {context_.recipe, partition_table_, context_.budget, context_.work_dir}, scratch_);
    }
    const auto produce = [&](const route::ByteSink& consume) {
      std::string piece;
      uint64_t count = 0;
      WriteGranules(rows, wide, [&](route::Gatherer& gatherer, std::span<const uint32_t> granule) {
        AppendColumns(gatherer, granule.size(), table_.partition_columns, piece);
        count += granule.size();
        if (piece.size() < kPartitionPieceBytes) return;
        consume(piece, std::exchange(count, 0));
        piece.clear();
      });
      consume(piece, count);
    };
    std::vector<BuiltPart> parts = partitions_->Write({.shard = rows.shard,
                                                       .rows = rows.rows,
                                                       .fields = table_.partition_columns,
                                                       .produce = produce,
                                                       .join_bytes = kPartitionBlockBytes});
    if (parts.size() > 1) parts = partitions_->Merge(parts);
    const bool one = parts.size() == 1;
    if (one) {
      PARTLOAD_CHECK(parts[0].rows == wide.rows());
      for (const std::string& name : ListDirectory(parts[0].path)) {
        if (name != "partition.dat" && !name.starts_with("minmax_")) continue;
        folder.WriteChecked(name, ReadFile(parts[0].path + "/" + name));
      }
    }
    for (const BuiltPart& part : parts) RemoveTree(part.path);
    return one ? std::optional(parts[0].partition_id) : std::nullopt;
  }

  const WriterContext context_;
  const PlainTable table_;
  const Definition partition_table_;
  const std::shared_ptr<route::ScratchDatabase> scratch_;
  const std::unique_ptr<PartWriter> engine_;
  std::unique_ptr<PartWriter> partitions_;  // Writes `partition_table_`; made when first needed.
};

}  // namespace

std::unique_ptr<PartWriter> NewWideWriter(const WriterContext& context,
                                          std::shared_ptr<route::ScratchDatabase> scratch) {
  std::optional<PlainTable> plain =
      PlainTable::Of(context.recipe.layout, context.table, EmbeddedSettings(context, *scratch));
  if (!plain) return NewEmbeddedWriter(context, std::move(scratch));
  return std::make_unique<WideWriter>(context, std::move(*plain), std::move(scratch));
}

}  // namespace partload::write
