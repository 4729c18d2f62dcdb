#include "format/batch/slices.h"

#include <algorithm>
#include <span>

#include "base/failpoint.h"
#include "base/parallel.h"
#include "base/text.h"
#include "format/batch/detect.h"
#include "format/batch/kafka_reader.h"
#include "format/batch/side_by_side.h"
#include "format/tally.h"
#include "format/target.h"
#include "format/text/binding.h"
#include "format/text/parse/reader.h"
#include "format/typed/checked_select.h"
#include "format/typed/typed_reader.h"
#include "source/folder_columns.h"
#include "source/inputs.h"
#include "source/net/urls.h"
#include "source/query.h"
#include "source/stream/kafka.h"
#include "types/names.h"

namespace partload::format {
namespace {

// Reads the slices of one batch. Both kinds of reader hold rows back, so that small files share
// blocks; each is flushed before the other starts.
class BatchReader {
 public:
  BatchReader(const ReadContext& context, types::BlockSink& sink)
      : context_(context), sink_(sink), target_(TargetOf(context.plan)), tally_(context) {}

  ReadCounts Read(std::span<const Slice> slices) {
    const bool threaded = context_.threads > 1 && context_.row_limit == 0;
    while (!slices.empty()) {
      const size_t small = threaded ? CountSmallSlices(slices) : 0;
      size_t count = small;
      if (small > 1) {
        ReadSideBySide(slices.first(small));
      } else {
        for (count = 1; count < slices.size(); ++count) {
          if (threaded && CountSmallSlices(slices.subspan(count, 1)) > 0) break;
        }
        ReadInTurn(slices.first(count));
      }
      slices = slices.subspan(count);
    }
    Flush();
    tally_.Finish();
    return tally_.counts();
  }

  std::vector<types::Field> Describe(const Slice& slice) {
    std::vector<types::Field> columns;
    Typed().OnlyDescribe(columns);
    Read({&slice, 1});
    return columns;
  }

 private:
  void ReadInTurn(std::span<const Slice> slices) {
    for (size_t i = 0; i < slices.size() && !tally_.done(); ++i) {
      const Slice& slice = slices[i];
      if (fetched_.empty()) FetchSmallObjects(slices.subspan(i));
      try {
        ReadSlice(slice);
      } catch (const FinalError&) {
        throw;
      } catch (const Error& error) {
        // A worker's own trouble is not the input's.
        if (error.kind() != ErrorKind::kBadInput) throw;
        throw source::Labelled(error, slice.input.label);
      }
    }
  }

  void ReadSideBySide(std::span<const Slice> slices) {
    const ReadContext strict{.plan = context_.plan,
                             .secrets = context_.secrets,
                             .engine = context_.engine,
                             .work_dir = context_.work_dir,
                             // A run that needs more fails, and is then read in turn.
                             .memory = {.spare_bytes = 64 * kMiB}};
    SideBySide{.threads = context_.threads,
               .try_reading =
                   [&](std::span<const Slice> run, types::BlockSink& sink) {
                     BatchReader reader(strict, sink);
                     reader.on_the_side_ = true;
                     return reader.Read(run);
                   },
               .take_block =
                   [&](const types::Block& block) {
                     Flush();
                     sink_.Append(block);
                   },
               .take_counts = [&](const ReadCounts& read) { tally_.Add(read.rows, read.bytes); },
               .read_in_turn = [&](std::span<const Slice> run) { ReadInTurn(run); }}
        .Read(slices);
  }

  void Flush() {
    FlushText();
    if (typed_) typed_->Flush();
  }

  // One after another, small objects would spend most of their time waiting for the server.
  void FetchSmallObjects(std::span<const Slice> slices) {
    constexpr size_t kAtOnce = 16;
    constexpr uint64_t kSmall = 2 * kMiB;
    size_t count = 0;
    for (; count < std::min(kAtOnce, slices.size()); ++count) {
      const Input& input = slices[count].input;
      if (!source::IsUrl(input.name) || input.size == 0 || input.size > kSmall) break;
    }
    if (count == 0) return;
    fetched_.resize(count);
    InParallel(count, [&](size_t i) {
      File copy = source::MakeMemoryFile();
      const auto object =
          source::OpenSource(slices[i].input, context_.secrets, context_.plan.patience);
      source::CopyStream(*object->Open(0, source::kToTheEnd), copy, slices[i].input.size);
      fetched_[count - 1 - i] = source::SourceOfFile(std::move(copy));
    });
  }

  std::unique_ptr<source::Source> Open(const Input& input) {
    if (fetched_.empty())
      return source::OpenSource(input, context_.secrets, context_.plan.patience);
    std::unique_ptr<source::Source> source = std::move(fetched_.back());
    fetched_.pop_back();
    return source;
  }

  void ReadSlice(const Slice& slice) {
    if (source::IsQuery(slice.input)) return Typed().ReadQuery(slice);
    const std::unique_ptr<source::Source> source = Open(slice.input);
    Failpoint("input-opened");
    if (slice.detected != detected_json_ && !slice.detected.empty()) {
      detected_ = ParseDetected(slice.detected);
    }
    detected_json_ = slice.detected;
    if (!slice.detected.empty() && detected_.row_groups) {
      RefuseOnTheSide("Parquet");
      return Typed().ReadRowGroups(slice, *source);
    }
    source::DecodedStream stream(*source, slice.begin, slice.last ? source::kToTheEnd : slice.end,
                                 !on_the_side_);
    if (slice.detected.empty()) detected_ = Detect(stream, slice.input, target_);
    if (detected_.format.empty()) return ReadText(slice, stream);
    RefuseOnTheSide(detected_.format);
    Typed().ReadFile(slice, detected_.format, *source, stream);
  }

  // One reader joins the files of these formats into far fewer queries than a run each would.
  void RefuseOnTheSide(const std::string& format) const {
    if (on_the_side_ && TypedReader::Joins(format)) throw Error(ErrorKind::kOther, "read in turn");
  }

  void ReadText(const Slice& slice, source::DecodedStream& stream) {
    if (typed_) typed_->Flush();
    if (tally_.done()) return;
    if (!text_) {
      text_rows_ = 0;
      text_.emplace(target_,
                    TextReaderOptions{.threads = context_.threads,
                                      .row_limit = tally_.rows_left(),
                                      .bad_row = [this](const BadRow& row) { Reject(row); },
                                      .progress = [this](uint64_t) { text_progress_(); },
                                      .memory = context_.memory},
                    sink_);
    }
    uint64_t counted = 0;
    const auto count = [&](uint64_t bytes) {
      tally_.Add(text_->rows() - text_rows_, bytes - counted);
      text_rows_ = text_->rows();
      counted = bytes;
    };
    text_progress_ = [&] { count(stream.stored_bytes()); };
    if (!stream.bytes().Peek(1).empty()) {
      text_->Read(stream.bytes(),
                  {.label = slice.input.label,
                   .format = detected_.text,
                   .at_start = slice.begin == 0,
                   .at_end = slice.last,
                   .first_line = slice.first_line,
                   .constants = source::FolderColumns(slice.input, target_.options)});
    }
    text_progress_();
    text_progress_ = [] {};
  }

  void Reject(const BadRow& row) {
    const TextSlice& slice = row.slice;
    source::Constants folders = slice.constants;
    std::erase_if(folders, [&](const auto& folder) {
      return std::ranges::none_of(target_.columns, [&](const ColumnDef& column) {
        return types::NamesMatch(column.name, folder.first);
      });
    });
    try {
      row.Throw();
    } catch (const Error& problem) {
      tally_.Reject({slice.label, RejectsExtension(slice.format), RejectsPreamble(slice.format),
                     std::move(folders)},
                    row.raw, problem);
    }
  }

  void FlushText() {
    if (!text_) return;
    text_->Flush();
    tally_.Add(text_->rows() - text_rows_, 0);
    text_.reset();
  }

  TypedReader& Typed() {
    FlushText();
    if (!typed_) typed_.emplace(context_, tally_, sink_);
    return *typed_;
  }

  const ReadContext& context_;
  types::BlockSink& sink_;
  const Target target_;
  Tally tally_;
  bool on_the_side_ = false;
  std::vector<std::unique_ptr<source::Source>> fetched_;  // Of the next slices, the nearest last.
  std::string detected_json_;  // Neighbouring slices mostly have the same.
  Detected detected_;
  std::optional<TypedReader> typed_;
  std::function<void()> text_progress_;
  std::optional<TextReader> text_;
  uint64_t text_rows_ = 0;  // Of text_->rows(), those in the tally.
};

}  // namespace

ReadCounts ReadSlices(const ReadContext& context, const Batch& batch, types::BlockSink& sink) {
  const bool kafka = !batch.slices.empty() && source::IsKafka(batch.slices[0].input.name);
  return kafka ? ReadKafkaBatch(context, batch, sink)
               : BatchReader(context, sink).Read(batch.slices);
}

std::vector<types::Field> DescribeSlice(const ReadContext& context, const Slice& slice) {
  class NoSink : public types::BlockSink {
    void Append(const types::Block& /*block*/) override {}
  } sink;
  if (!slice.detected.empty() && ParseDetected(slice.detected).format.empty()) return {};
  const ReadContext first_row{.plan = context.plan,
                              .secrets = context.secrets,
                              .engine = context.engine,
                              .work_dir = context.work_dir,
                              .row_limit = 1,
                              .memory = context.memory};
  return BatchReader(first_row, sink).Describe(slice);
}

}  // namespace partload::format
