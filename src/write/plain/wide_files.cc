#include "write/plain/column_files.h"
#include "write/plain/dictionary_column.h"
#include "write/plain/stream_file.h"

namespace partload::write {
namespace {

class WideFiles : public ColumnFiles {
 public:
  WideFiles(const PlainTable& table, std::span<const types::Field> fields, PartFolder& folder) {
    for (const types::Field& field : fields) {
      for (const PlainStream& stream : table.streams.at(field.name)) {
        if (field.type == "LowCardinality(String)") {
          outputs_.push_back(
              {.dictionary = std::make_unique<DictionaryColumn>(folder, stream.name)});
        } else {
          outputs_.push_back(
              {.file = std::make_unique<StreamFile>(folder, stream.name, stream.words)});
        }
      }
    }
  }

  void AddGranule(const route::Gatherer& gatherer, uint64_t rows) override {
    PARTLOAD_CHECK(gatherer.store().layout().streams.size() == outputs_.size());
    for (size_t index = 0; index < outputs_.size(); ++index) {
      const Output& output = outputs_[index];
      if (output.dictionary) {
        output.dictionary->AddGranule(gatherer.stream(index), rows);
      } else {
        output.file->Mark(rows);
        output.file->Append(gatherer.stream(index));
      }
    }
  }

  void Finish() override {
    for (const Output& output : outputs_) {
      if (output.dictionary) output.dictionary->Finish();
      if (output.file) output.file->Finish();
    }
  }

 private:
  // For one of the layout's streams. One of the two is set.
  struct Output {
    std::unique_ptr<StreamFile> file;
    std::unique_ptr<DictionaryColumn> dictionary;
  };

  std::vector<Output> outputs_;
};

}  // namespace

std::unique_ptr<ColumnFiles> NewWideFiles(const PlainTable& table,
                                          std::span<const types::Field> fields,
                                          PartFolder& folder) {
  return std::make_unique<WideFiles>(table, fields, folder);
}

}  // namespace partload::write
