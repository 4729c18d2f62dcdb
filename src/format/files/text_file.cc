#include "format/files/text_file.h"

#include <optional>

#include "format/text/chunker.h"
#include "format/text/detect/detect.h"
#include "format/text/options.h"
#include "source/folder_columns.h"

namespace partload::format {

namespace {

class TextSplitter : public Splitter {
 public:
  TextSplitter(Input input, Detected detected, uint64_t begin,
               std::unique_ptr<source::Source> source)
      : input_(std::move(input)),
        detected_(std::move(detected)),
        at_(begin),
        source_(std::move(source)) {}

  uint64_t decoded_bytes_left() const override { return input_.size - at_; }

  Slice Next(uint64_t decoded_bytes) override {
    Slice slice{
        .input = input_, .begin = at_, .end = input_.size, .first_line = detected_.next_line};
    if (decoded_bytes < decoded_bytes_left()) {
      if (!cutter_) {
        stream_ = source_->Open(at_, source::kToTheEnd);
        cutter_.emplace(*stream_, detected_.text, at_ == 0);
      }
      const RowCutter::Cut cut = cutter_->Next(decoded_bytes);
      if (!cut.last) slice.end = at_ + cut.bytes;
      detected_.next_line += cut.lines;
    }
    at_ = slice.end;
    slice.last = at_ == input_.size;
    slice.bytes = slice.end - slice.begin;
    slice.detected = SerializeDetected(detected_);
    return slice;
  }

 private:
  const Input input_;
  Detected detected_;
  uint64_t at_;
  std::unique_ptr<source::Source> source_;
  std::unique_ptr<source::ByteStream> stream_;
  std::optional<RowCutter> cutter_;
};

class TextFile : public Format {
 public:
  TextFile()
      : Format({.option_names = {"CSV", "CSVWithNames", "TSV", "TSVWithNames", "JSONEachRow"},
                .suits_threads = true}) {}

  bool IsCalled(std::string_view option) const override { return IsTextFormatName(option); }
  bool Recognizes(std::string_view /*start*/) const override { return true; }

  void Inspect(source::PeekStream& bytes, const Input& input, const Target& target,
               Detected& detected) const override {
    detected.text =
        DetectText(bytes, input.label, target, source::FolderColumns(input, target.options));
  }

  Extent Measure(const source::Source& source, Detected& detected) const override {
    return {source.size(), detected.text.splittable()};
  }

  std::unique_ptr<Splitter> Split(const Input& input, const Detected& detected, uint64_t begin,
                                  std::unique_ptr<source::Source> source) const override {
    return std::make_unique<TextSplitter>(input, detected, begin, std::move(source));
  }

  void Read(OpenSlice& slice, const Detected& detected, Readers& readers) const override {
    readers.ReadText(slice.slice(), detected.text, slice.stream());
  }
};

}  // namespace

std::unique_ptr<Format> NewTextFile() { return std::make_unique<TextFile>(); }

}  // namespace partload::format
