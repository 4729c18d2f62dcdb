// Writes a plain table's large parts without the engine, straight from sorted rows.
//
// The engine still gets the columns that the partition key reads, and makes a part of those alone.
// That part proves that the rows are of one partition, and gives its id and its files.
#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <optional>
#include <utility>

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "write/part_format.h"
#include "write/part_writer.h"
#include "write/plain/plain_part.h"

namespace partload::write {
namespace {

// Smaller parts cost less in the engine, which makes many of them in one statement.
constexpr uint64_t kLeastCompactBytes = 2 * kMiB;
constexpr size_t kPartitionPieceBytes = kMiB;
constexpr uint64_t kPartitionBlockBytes = 8 * kMiB;
// As the engine makes a part's files. The folder around the part is private.
constexpr int kPartFileMode = 0666;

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

// The different values among these days. A part seldom has more than a few dozen.
std::string DifferentDays(std::string_view days) {
  std::bitset<size_t{UINT16_MAX} + 1> seen;
  std::string different;
  for (size_t at = 0; at < days.size(); at += sizeof(uint16_t)) {
    const auto day = Load<uint16_t>(days.data() + at);
    if (seen[day]) continue;
    seen[day] = true;
    different += days.substr(at, sizeof(day));
  }
  return different;
}

// Appends a Native block with these of the columns that the gatherer holds, and returns its rows.
// It has every value of theirs, but may leave repeats out.
uint64_t AppendValues(const route::Gatherer& gatherer, uint64_t rows,
                      const std::vector<types::Field>& columns, std::string& out) {
  const route::RowLayout& layout = gatherer.store().layout();
  const auto streams_of = [&](const types::Field& column) {
    const size_t field = std::ranges::find(layout.output, column) - layout.output.begin();
    return std::pair(layout.first_streams[field], layout.first_streams[field + 1]);
  };
  std::string days;
  if (columns.size() == 1 && columns[0].type == "Date") {
    days = DifferentDays(gatherer.stream(streams_of(columns[0]).first));
    rows = days.size() / sizeof(uint16_t);
  }
  PutVarint(out, columns.size());
  PutVarint(out, rows);
  for (const types::Field& column : columns) {
    PutString(out, column.name);
    PutString(out, column.type);
    for (auto [at, stop] = streams_of(column); at < stop; ++at)
      out += days.empty() ? gatherer.stream(at) : days;
  }
  return rows;
}

std::string RandomUuid() {
  return fmt::format("{}-{}-4{}-8{}-{}", RandomHex(8), RandomHex(4), RandomHex(3), RandomHex(3),
                     RandomHex(12));
}

class PlainWriter : public PartWriter {
 public:
  PlainWriter(const WriterContext& context, PlainTable table,
              std::shared_ptr<route::ScratchDatabase> scratch, std::unique_ptr<PartWriter> others)
      : context_(context),
        table_(std::move(table)),
        partition_table_(PartitionTable(context.table, table_)),
        scratch_(std::move(scratch)),
        others_(std::move(others)) {}

  bool TakesWhole(const route::RoutedRows& rows) const override {
    return rows.produce_sorted && (IsWide(rows) || rows.bytes() >= kLeastCompactBytes) &&
           std::ranges::is_permutation(rows.fields, table_.columns);
  }

  std::vector<BuiltPart> Write(const route::RoutedRows& rows) override {
    if (!TakesWhole(rows)) return others_->Write(rows);
    std::unique_ptr<FolderWriter> files;
    const bool wide = IsWide(rows);
    if (context_.sender)
      files = context_.sender(rows.shard, wide ? table_.streams.size() : 1, rows.bytes());
    const bool sent = files != nullptr;
    if (!sent) files = NewLocalFolder(context_.work_dir + "/plain-" + RandomHex(16), kPartFileMode);
    PartFolder folder(std::move(files));
    const auto new_files = wide ? NewWideFiles : NewCompactFiles;
    PlainPart part(table_, new_files(table_, rows.fields, folder), folder);
    const std::optional<std::string> partition_id = WriteRows(rows, part, folder);
    if (!partition_id) return others_->Write(rows);
    part.Finish();
    const std::string uuid = table_.has_uuids ? RandomUuid() : "";
    if (!uuid.empty()) folder.WriteChecked("uuid.txt", uuid);
    const Layout& layout = context_.recipe.layout;
    if (std::ranges::count(UnknownFiles(layout), kMetadataVersionFile) == 0) {
      folder.WriteUnchecked(kMetadataVersionFile,
                            std::to_string(layout.shards.metadata_versions.at(rows.shard - 1)));
    }
    return {{.path = folder.Finish(),
             .shard = rows.shard,
             .partition_id = *partition_id,
             .rows = part.rows(),
             .bytes = folder.bytes(),
             .uuid = uuid,
             .sent = sent}};
  }

  uint64_t PieceBytes() const override { return others_->PieceBytes(); }
  bool CanMerge() const override { return others_->CanMerge(); }
  std::vector<BuiltPart> Merge(const std::vector<BuiltPart>& parts) override {
    return others_->Merge(parts);
  }

 private:
  bool IsWide(const route::RoutedRows& rows) const {
    return rows.rows >= table_.least_rows && rows.bytes() >= table_.least_bytes;
  }

  // Calls `written` while the gatherer holds each granule.
  void WriteGranules(const route::RoutedRows& rows, PlainPart& part,
                     const route::SortedSink& written) const {
    rows.produce_sorted([&](route::Gatherer& gatherer, std::span<const uint32_t> sorted) {
      while (!sorted.empty()) {
        const auto most = sorted.first(std::min<size_t>(table_.granule_rows, sorted.size()));
        const auto granule = most.first(gatherer.store().RowsWithin(most, table_.granule_bytes));
        part.AddGranule(gatherer, granule);
        written(gatherer, granule);
        sorted = sorted.subspan(granule.size());
      }
    });
  }

  // Returns the partition's id, or nothing if the rows are of several.
  std::optional<std::string> WriteRows(const route::RoutedRows& rows, PlainPart& part,
                                       PartFolder& folder) {
    if (table_.partition_columns.empty()) {
      WriteGranules(rows, part, [](route::Gatherer&, std::span<const uint32_t>) {});
      return "all";
    }
    if (!partitions_) {
      partitions_ = NewEmbeddedWriter(
          {context_.recipe, partition_table_, context_.budget, context_.work_dir}, scratch_);
    }
    uint64_t given = 0;
    const auto produce = [&](const route::ByteSink& consume) {
      std::string piece;
      uint64_t count = 0;
      WriteGranules(rows, part, [&](route::Gatherer& gatherer, std::span<const uint32_t> granule) {
        const uint64_t values =
            AppendValues(gatherer, granule.size(), table_.partition_columns, piece);
        count += values;
        given += values;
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
      PARTLOAD_CHECK(parts[0].rows == given);
      for (const std::string& name : ListDirectory(parts[0].path)) {
        if (name != "partition.dat" && !name.starts_with("minmax_")) continue;
        folder.WriteChecked(name, ReadFile(parts[0].path + "/" + name));
      }
    }
    for (const BuiltPart& made : parts) RemoveTree(made.path);
    return one ? std::optional(parts[0].partition_id) : std::nullopt;
  }

  const WriterContext context_;
  const PlainTable table_;
  const Definition partition_table_;
  const std::shared_ptr<route::ScratchDatabase> scratch_;
  const std::unique_ptr<PartWriter> others_;
  std::unique_ptr<PartWriter> partitions_;  // Writes `partition_table_`; made when first needed.
};

}  // namespace

std::unique_ptr<PartWriter> NewPlainWriter(const WriterContext& context,
                                           std::shared_ptr<route::ScratchDatabase> scratch,
                                           std::unique_ptr<PartWriter> others) {
  std::optional<PlainTable> plain =
      PlainTable::Of(context.recipe.layout, context.table, EmbeddedSettings(context, *scratch));
  if (!plain) return others;
  return std::make_unique<PlainWriter>(context, std::move(*plain), std::move(scratch),
                                       std::move(others));
}

}  // namespace partload::write
