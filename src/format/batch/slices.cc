#include "format/batch/slices.h"

#include <algorithm>
#include <deque>
#include <span>

#include "base/failpoint.h"
#include "base/parallel.h"
#include "format/batch/detect.h"
#include "format/batch/kafka_reader.h"
#include "format/batch/side_by_side.h"
#include "format/files/formats.h"
#include "format/query/engine_inputs.h"
#include "format/tally.h"
#include "format/typed/typed_reader.h"
#include "source/archive.h"
#include "source/inputs.h"
#include "source/net/urls.h"
#include "source/stream/kafka.h"

namespace partload::format {
namespace {

class BatchReader {
 public:
  BatchReader(const ReadContext& context, types::BlockSink& sink)
      : context_(context), sink_(sink), tally_(context), readers_(context, tally_, sink) {}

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
    readers_.Flush();
    tally_.Finish();
    return tally_.counts();
  }

  std::vector<types::Field> Describe(const Slice& slice) {
    std::vector<types::Field> columns;
    readers_.Typed().OnlyDescribe(columns);
    Read({&slice, 1});
    return columns;
  }

 private:
  void ReadInTurn(std::span<const Slice> slices) {
    for (size_t i = 0; i < slices.size() && !tally_.done() && !declined_; ++i) {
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
    const ReadContext strict{.recipe = context_.recipe,
                             .secrets = context_.secrets,
                             .engine = context_.engine,
                             .work_dir = context_.work_dir,
                             // A run that needs more fails, and is then read in turn.
                             .memory = {.spare_bytes = 64 * kMiB},
                             .patience = context_.patience};
    SideBySide{.threads = context_.threads,
               .try_reading =
                   [&](std::span<const Slice> run, types::BlockSink& sink) {
                     BatchReader reader(strict, sink);
                     reader.on_the_side_ = true;
                     const ReadCounts counts = reader.Read(run);
                     return reader.declined_ ? std::nullopt : std::optional(counts);
                   },
               .take_block =
                   [&](const types::Block& block) {
                     readers_.Flush();
                     sink_.Append(block);
                   },
               .take_counts = [&](const ReadCounts& read) { tally_.Add(read.rows, read.bytes); },
               .read_in_turn = [&](std::span<const Slice> run) { ReadInTurn(run); }}
        .Read(slices);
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
      const auto object = source::OpenSource(slices[i].input, context_.secrets, context_.patience);
      source::CopyStream(*object->Open(0, source::kToTheEnd), copy, slices[i].input.size);
      fetched_[count - 1 - i] = source::SourceOfFile(std::move(copy));
    });
  }

  std::unique_ptr<source::Source> Open(const Input& input) {
    if (fetched_.empty()) return source::OpenSource(input, context_.secrets, context_.patience);
    std::unique_ptr<source::Source> source = std::move(fetched_.back());
    fetched_.pop_back();
    return source;
  }

  void ReadSlice(const Slice& slice) {
    if (IsEngineInput(slice.input)) return readers_.Typed().ReadEngineInput(slice);
    const std::unique_ptr<source::Source> source = Open(slice.input);
    Failpoint("input-opened");
    OpenSlice open(slice, *source, !on_the_side_);
    if (slice.detected.empty()) {
      if (source::IsArchive(open.stream())) return ReadArchive(open);
      detected_ = Detect(open.stream(), slice.input, readers_.target());
    } else if (slice.detected != detected_json_) {
      detected_ = ParseDetected(slice.detected);
    }
    detected_json_ = slice.detected;
    const Format& format = FormatOf(detected_);
    declined_ = on_the_side_ && format.traits().joins_small_files;
    if (!declined_) format.Read(open, detected_, readers_);
  }

  void ReadArchive(OpenSlice& whole) {
    constexpr size_t kMostHeldMembers = 1024;
    // All that a survey takes from a pipe is held for the load.
    if (context_.visit_text && !whole.slice().input.repeatable) {
      throw Error(ErrorKind::kUsage,
                  "the types of an archive's columns cannot be found from a pipe",
                  "save it as a file, and load that");
    }
    source::Archive archive(whole.slice().input, whole.source(), whole.stream());
    uint64_t counted = 0;
    while (!tally_.done() && archive.Next()) {
      if (members_.size() == kMostHeldMembers) {
        readers_.Flush();
        members_.clear();
      }
      const Slice& member = members_.emplace_back(Slice{.input = archive.member()});
      try {
        OpenSlice open(member, archive, false);
        const Detected detected = Detect(open.stream(), member.input, readers_.target());
        FormatOf(detected).Read(open, detected, readers_);
        counted += open.stream().stored_bytes();
      } catch (const FinalError&) {
        throw;
      } catch (const Error& error) {
        throw error.kind() == ErrorKind::kBadInput ? source::Labelled(error, member.input.label)
                                                   : error;
      }
    }
    if (!tally_.done() && whole.slice().bytes > counted)
      tally_.Add(0, whole.slice().bytes - counted);
  }

  const ReadContext& context_;
  types::BlockSink& sink_;
  Tally tally_;
  std::deque<Slice> members_;  // Of archives. A reader may hold their rows back.
  Readers readers_;
  bool on_the_side_ = false;
  bool declined_ = false;  // On the side, it has met a file that is better read in turn.
  std::vector<std::unique_ptr<source::Source>> fetched_;  // Of the next slices, the nearest last.
  std::string detected_json_;  // Neighbouring slices mostly have the same.
  Detected detected_;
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
  const bool text = !slice.input.ranged && !slice.detected.empty() &&
                    ParseDetected(slice.detected).format.empty();
  if (text && !context.visit_text) return {};
  const ReadContext first_row{.recipe = context.recipe,
                              .secrets = context.secrets,
                              .engine = context.engine,
                              .work_dir = context.work_dir,
                              .row_limit = 1,
                              .memory = context.memory,
                              .patience = context.patience,
                              .visit_text = context.visit_text};
  return BatchReader(first_row, sink).Describe(slice);
}

}  // namespace partload::format
