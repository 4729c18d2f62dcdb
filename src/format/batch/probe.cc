#include "format/batch/probe.h"

#include "base/units.h"
#include "format/text/chunker.h"
#include "format/typed/framing/parquet.h"
#include "source/inputs.h"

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

class ParquetSplitter : public Splitter {
 public:
  ParquetSplitter(const Probe& probe, uint64_t begin, const source::Source& source)
      : input_(probe.input), detected_(probe.detected), footer_(source) {
    for (const RowGroup& group : footer_.groups()) left_ += group.decoded_bytes;
    while (at_ < std::min<uint64_t>(begin, footer_.groups().size())) Advance();
  }

  uint64_t decoded_bytes_left() const override { return left_; }

  Slice Next(uint64_t decoded_bytes) override {
    const std::vector<RowGroup>& groups = footer_.groups();
    Slice slice{.input = input_, .begin = at_, .first_line = rows_ + 1, .detected = detected_};
    const uint64_t left_before = left_;
    const uint64_t stored_before = stored_;
    while (at_ < groups.size()) {
      const uint64_t half_way = left_before - left_ + groups[at_].decoded_bytes / 2;
      if (at_ > slice.begin && half_way > decoded_bytes) break;
      Advance();
    }
    slice.end = at_;
    slice.last = at_ == groups.size();
    slice.bytes = (slice.last ? input_.size : stored_) - stored_before;
    return slice;
  }

 private:
  void Advance() {
    const RowGroup& group = footer_.groups()[at_++];
    rows_ += group.rows;
    left_ -= group.decoded_bytes;
    stored_ = std::max(stored_, group.end);
  }

  const Input input_;
  const std::string detected_;
  const ParquetFooter footer_;
  uint64_t at_ = 0;
  uint64_t rows_ = 0;
  uint64_t stored_ = 0;
  uint64_t left_ = 0;
};

uint64_t EstimateDecodedBytes(const Input& input, const Detected& detected,
                              source::DecodedStream& stream) {
  constexpr size_t kSampleBytes = kMiB;
  constexpr uint64_t kUsualRatio = 3;  // Of formats that compress their own blocks.
  const bool packed = !detected.format.empty() && detected.format != "Native";
  uint64_t bytes = input.size;
  if (!detected.compression.empty()) {
    const uint64_t sample = stream.bytes().Peek(kSampleBytes).size();
    bytes =
        sample < kSampleBytes ? sample : input.size / (stream.stored_bytes() + 1) * sample + sample;
  }
  return packed ? bytes * kUsualRatio : bytes;
}

}  // namespace

Probe ProbeInput(const Input& input, const Plan& plan, const Target& target,
                 const Secrets& secrets) {
  Probe probe{.input = input};
  if (!input.repeatable) return probe;
  try {
    const std::unique_ptr<source::Source> source =
        source::OpenSource(input, secrets, plan.patience);
    source::DecodedStream stream(*source, 0, source::kToTheEnd, false);
    Detected detected = Detect(stream, input, target);
    const bool plain = detected.compression.empty() && source->seekable();
    detected.row_groups = plain && detected.format == "Parquet";
    if (detected.row_groups) {
      const ParquetFooter footer(*source);
      for (const RowGroup& group : footer.groups()) probe.decoded_bytes += group.decoded_bytes;
      probe.splittable = footer.groups().size() > 1;
    } else {
      probe.decoded_bytes = EstimateDecodedBytes(input, detected, stream);
      probe.splittable = plain && detected.format.empty() && detected.text.splittable();
    }
    probe.detected = SerializeDetected(detected);
    if (!stream.bytes().Peek(1).empty()) probe.description = Describe(detected);
    return probe;
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::kBadInput ? source::Labelled(error, input.label) : error;
  }
}

std::unique_ptr<Splitter> SplitInput(const Probe& probe, const Slice* done, const Plan& plan,
                                     const Secrets& secrets) {
  std::unique_ptr<source::Source> source = source::OpenSource(probe.input, secrets, plan.patience);
  // What an earlier run detected stands, so that all the slices are read in the same way.
  Detected detected = ParseDetected(done != nullptr ? done->detected : probe.detected);
  const uint64_t begin = done != nullptr ? done->end : 0;
  if (detected.row_groups) return std::make_unique<ParquetSplitter>(probe, begin, *source);
  return std::make_unique<TextSplitter>(probe.input, std::move(detected), begin, std::move(source));
}

}  // namespace partload::format
