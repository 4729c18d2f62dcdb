// data.bin has granule after granule. A granule has the columns in the table's order, each as in a
// Native block but with arrays' lengths, and each in frames of its own. For each granule, data.mrk3
// has every column's place and then the number of rows.
#include <algorithm>

#include "base/native.h"
#include "write/plain/column_files.h"
#include "write/plain/frame_file.h"

namespace partload::write {
namespace {

class CompactFiles : public ColumnFiles {
 public:
  CompactFiles(const PlainTable& table, std::span<const types::Field> fields, PartFolder& folder)
      : folder_(folder), data_(folder, "data.bin") {
    for (const types::Field& field : table.columns) {
      Column& column = columns_.emplace_back();
      column.field = std::ranges::find(fields, field) - fields.begin();
      for (const PlainStream& stream : table.streams.at(field.name)) {
        column.framers.emplace_back(stream.words);
      }
    }
  }

  void AddGranule(const route::Gatherer& gatherer, uint64_t rows) override {
    const std::vector<size_t>& first_streams = gatherer.store().layout().first_streams;
    for (Column& column : columns_) {
      MarkColumn();
      size_t stream = first_streams[column.field];
      PARTLOAD_CHECK(stream + column.framers.size() == first_streams[column.field + 1]);
      for (FrameWriter& framer : column.framers) Append(gatherer.stream(stream++), framer);
    }
    PutWord(marks_, rows);
  }

  void Finish() override {
    for (size_t column = 0; column < columns_.size(); ++column) MarkColumn();
    PutWord(marks_, 0);
    // ClickHouse hashes the bytes of each codec, and then those hashes.
    ChainedHash of_codecs;
    of_codecs.Add(data_.plain_hash().bytes());
    data_.Finish(of_codecs.value());
    folder_.WriteChecked("data.mrk3", marks_);
  }

 private:
  struct Column {
    size_t field = 0;                  // In the rows' layout.
    std::vector<FrameWriter> framers;  // For each stream.
  };

  void MarkColumn() {
    PutWord(marks_, data_.size());
    PutWord(marks_, 0);
  }

  void Append(std::string_view bytes, FrameWriter& framer) {
    for (size_t at = 0; at < bytes.size(); at += kMostFrameBytes) {
      data_.Append(bytes.substr(at, kMostFrameBytes), framer);
    }
  }

  PartFolder& folder_;
  std::vector<Column> columns_;
  FrameFile data_;
  std::string marks_;
};

}  // namespace

std::unique_ptr<ColumnFiles> NewCompactFiles(const PlainTable& table,
                                             std::span<const types::Field> fields,
                                             PartFolder& folder) {
  return std::make_unique<CompactFiles>(table, fields, folder);
}

}  // namespace partload::write
