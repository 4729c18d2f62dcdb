#include "format/typed/typed_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/shortage.h"
#include "base/text.h"
#include "format/query/engine_inputs.h"
#include "source/folder_columns.h"

namespace partload::format {
namespace {

constexpr uint64_t kResumedBlockRows = 16384;

const Origin& OriginOfRow(const std::vector<Origin>& origins, uint64_t index) {
  return *--std::ranges::upper_bound(origins, index, {}, &Origin::start);
}

// "a.parquet row 7".
std::string PlaceOfRow(const std::vector<Origin>& origins, uint64_t index) {
  const Origin& origin = OriginOfRow(origins, index);
  return fmt::format("{} row {}", origin.slice->input.label,
                     origin.first_row + index - origin.start);
}

}  // namespace

TypedReader::TypedReader(const ReadContext& context, Tally& tally, types::BlockSink& sink)
    : context_(context),
      tally_(tally),
      sink_(sink),
      select_(context.engine, TargetOf(context.recipe), context.threads) {}

Origin TypedReader::OriginOf(const Slice& slice) const {
  return {.slice = &slice,
          .first_row = slice.first_line,
          .folders = source::FolderColumns(slice.input, context_.recipe.read)};
}

void TypedReader::ReadStream(const Slice& slice, const EngineFormat& format, Framing framing,
                             source::DecodedStream& stream) {
  Origin origin = OriginOf(slice);
  uint64_t counted = 0;
  const auto count = [&] {
    const uint64_t stored = stream.stored_bytes();
    held_bytes_ += stored - counted;
    counted = stored;
  };
  framing(stream.bytes(), [&](const Piece& piece) {
    count();
    return AddPiece(format, piece, origin);
  });
  count();
}

std::unique_ptr<source::Source> TypedReader::LocalCopy(const Slice& slice,
                                                       const source::Source& source,
                                                       source::DecodedStream& stream) {
  std::unique_ptr<source::Source> copy;
  if (source.file() == nullptr || !stream.compression().empty()) {
    File file = MakeScratchFile(context_.work_dir);
    source::CopyStream(stream.bytes(), file);
    copy = source::SourceOfFile(std::move(file));
  }
  if (slice.bytes == 0) held_bytes_ += stream.stored_bytes();
  return copy;
}

bool TypedReader::AddPiece(const EngineFormat& format, const Piece& piece, Origin& origin) {
  if (DecoderFor(format, piece, origin) != nullptr) {
    DecodePiece(format, piece, origin);
  } else {
    AddToBundle(format, piece, origin);
  }
  origin.first_row += piece.rows;
  return !tally_.done();
}

void TypedReader::AddToBundle(const EngineFormat& format, const Piece& piece,
                              const Origin& origin) {
  if (bundle_) {
    const bool enough = tally_.rows_left() != 0 && bundle_->rows() >= tally_.rows_left();
    const bool same_keys = origin.HasKeysOf(bundle_->origins().back());
    if (enough || !same_keys || !bundle_->Takes(format, piece)) Flush();
  }
  if (tally_.done()) return;
  if (!bundle_) bundle_.emplace(format, piece.schema, context_.work_dir);
  bundle_->Add(piece, origin);
}

void TypedReader::Flush() { ReadBundle(0); }

void TypedReader::ReadBundle(uint64_t skipped) {
  if (!bundle_) {
    if (held_bytes_ > 0) tally_.Add(0, std::exchange(held_bytes_, 0));
    return;
  }
  const EngineFormat& format = bundle_->format();
  const std::string& first_label = bundle_->origins()[0].slice->input.label;
  const File& file = bundle_->Finish();
  try {
    if (described_schema_ != bundle_->schema()) {
      described_.clear();
      described_ = select_.Describe(FileFunction(file.fd(), format));
      if (format.retype != nullptr) format.retype(bundle_->schema(), described_);
      described_schema_ = bundle_->schema();
    }
    if (format.NeedsMending(described_)) format.mend(file);
    const std::vector<Origin>& origins = bundle_->origins();
    const bool small = format.block_per_piece && bundle_->pieces() > 16 &&
                       bundle_->rows() / bundle_->pieces() < 4096;
    const uint64_t rows = RunFile(
        file.fd(), format, described_, origins,
        {.joined = small, .most_rows = skipped == 0 ? 0 : kResumedBlockRows, .skipped = skipped});
    if (rows != bundle_->rows() && !tally_.done()) {
      throw Error(
          ErrorKind::kBadInput,
          fmt::format(
              "it is damaged, or one of the files after it is: {} were declared and {} read",
              FormatCount(bundle_->rows(), "row"), FormatCount(rows)));
    }
  } catch (const FinalError&) {
    throw;
  } catch (const Error& error) {
    if (!IsReadFailure(error)) {
      throw FinalError(error.kind() == ErrorKind::kBadInput ? source::Labelled(error, first_label)
                                                            : error);
    }
    throw FinalError(
        UnreadableFile(error, format, FindDamage(*bundle_, described_).slice->input.label));
  }
  bundle_.reset();
  tally_.Add(0, std::exchange(held_bytes_, 0));
}

const Origin& TypedReader::FindDamage(const Bundle& bundle,
                                      const std::vector<types::Field>& described) {
  const std::vector<Origin>& origins = bundle.origins();
  size_t sound = 0;  // So many origins can be read, and `damaged` many cannot.
  size_t damaged = described.empty() ? 1 : origins.size();
  while (damaged - sound > 1) {
    const size_t middle = (sound + damaged) / 2;
    const File prefix = bundle.Prefix(middle);
    try {
      select_.connection().Query(SelectFile(prefix.fd(), bundle.format(), described, origins).sql,
                                 "Null");
      sound = middle;
    } catch (const Error& error) {
      if (!IsReadFailure(error)) throw;
      damaged = middle;
    }
  }
  return origins[damaged - 1];
}

void TypedReader::ReadWholeFile(const Slice& slice, const EngineFormat& format,
                                const source::Source& source, source::DecodedStream& stream) {
  const std::unique_ptr<source::Source> copy = LocalCopy(slice, source, stream);
  ReadLocalFile(slice, format, copy ? *copy : source);
}

void TypedReader::ReadLocalFile(const Slice& slice, const EngineFormat& format,
                                const source::Source& source) {
  Flush();
  if (tally_.done() || source.size() == 0) return tally_.Add(0, slice.bytes);
  const uint64_t tail = source.size() - std::min<uint64_t>(source.size(), format.last_bytes.size());
  if (source.ReadRange(tail, source.size()) != format.last_bytes) {
    ThrowTruncated(fmt::format("the {} file", format.name));
  }
  try {
    int fd = source.file()->fd();
    const std::vector<types::Field> described = select_.Describe(FileFunction(fd, format));
    File copy;
    if (format.NeedsMending(described)) {
      copy = MakeScratchFile(context_.work_dir);
      source::CopyStream(*source.Open(0, source::kToTheEnd), copy);
      format.mend(copy);
      fd = copy.fd();
    }
    const std::vector<Origin> origins = {OriginOf(slice)};
    RunFile(fd, format, described, origins, {});
  } catch (const FinalError&) {
    source.CheckUnchanged();
    throw;
  } catch (const Error& error) {
    source.CheckUnchanged();
    if (!IsReadFailure(error)) throw;
    throw UnreadableFile(error, format, slice.input.label)
        .As(ErrorKind::kBadInput, "check that the file is complete, and not truncated");
  }
  source.CheckUnchanged();
  tally_.Add(0, slice.bytes);
}

void TypedReader::ReadEngineInput(const Slice& slice) {
  Flush();
  const std::unique_ptr<EngineInput> input = OpenEngineInput(context_, slice.input, select_);
  Slice labelled = slice;
  try {
    EngineInput::Read read = input->Select(slice, columns_wanted_ != nullptr);
    labelled.input.label = read.label;
    const uint64_t limit = context_.memory.MostDecodingBytes();
    read.selection.settings["max_memory_usage"] = std::to_string(limit);
    // The engine's limit does not cover what the query's strings become once they are parsed.
    read.selection.admit = [&](uint64_t /*rows*/, uint64_t bytes) {
      if (bytes <= limit) return;
      throw Error(ErrorKind::kOther, "a block would use " + FormatSize(bytes), "",
                  kMemoryLimitCode);
    };
    uint64_t done = 0;
    Run(std::move(read.selection), {{.slice = &labelled}}, done);
    if (read.rows && done != *read.rows && !tally_.done()) {
      throw Error(ErrorKind::kMismatch,
                  fmt::format("{} were counted and {} read", FormatCount(*read.rows, "row"),
                              FormatCount(done)));
    }
  } catch (const FinalError&) {
    throw;
  } catch (const Error& error) {
    if (ReachedMemoryLimit(error)) {
      throw context_.memory.DecodingRefusal(error).Within(slice.input.label);
    }
    throw source::Labelled(input->Explain(error), labelled.input.label);
  }
}

bool TypedReader::FirstRowFits(Selection selection, uint64_t limit) {
  struct Nowhere : types::BlockSink {
    void Append(const types::Block& /*block*/) override {}
  } nowhere;
  context_.memory.MakeRoom();
  selection.row_limit = 1;
  selection.settings["max_memory_usage"] = std::to_string(limit);
  selection.bad_row = [](const BadResultRow&) {};
  try {
    select_.Run(selection, nowhere);
    return true;
  } catch (const Error& error) {
    if (!ReachedMemoryLimit(error)) throw;
    return false;
  }
}

// No format's metadata says for sure how large its rows are. So the file is first read as it comes,
// under a limit, and after a failure it is read on from the same row in smaller blocks.
uint64_t TypedReader::RunFile(int fd, const EngineFormat& format,
                              const std::vector<types::Field>& described,
                              const std::vector<Origin>& origins, Blocking blocking) {
  constexpr uint64_t kFirstCutRows = 1024;
  constexpr uint64_t kShrinking = 16;
  constexpr uint64_t kColumnBytes = 96 * kKiB;  // Its pages, and its share of the query's plan.
  ReadMemory memory = context_.memory;
  memory.building_bytes += format.uncounted_column_bytes *
                           std::min(described.size(), context_.recipe.layout.target.columns.size());
  uint64_t limit = std::min(memory.UsualDecodingBytes() + described.size() * kColumnBytes,
                            memory.MostDecodingBytes());
  for (uint64_t done = blocking.skipped;; blocking.skipped = done) {
    Selection selection = SelectFile(fd, format, described, origins, blocking);
    // Blocks of other fields than the decoder's would take another route.
    selection.dictionaries =
        bundle_ && decoding_ && decoding_->decoder && decoding_->schema == bundle_->schema();
    selection.settings["max_memory_usage"] = std::to_string(limit);
    selection.admit = [&](uint64_t rows, uint64_t bytes) {
      if (rows > 1 && bytes > memory.LargestBlock()) {
        throw LargeBlock(std::max<uint64_t>(1, rows * kBlockBytes / bytes));
      }
      if (rows == 1 && !memory.FitsRow(bytes)) {
        throw FinalError(memory.RowRefusal(bytes).Within(PlaceOfRow(origins, done)));
      }
    };
    try {
      Run(std::move(selection), origins, done);
      return done;
    } catch (const LargeBlock& block) {
      blocking.most_rows = block.fitting_rows;
    } catch (const FinalError&) {
      throw;
    } catch (const Error& error) {
      if (!ReachedMemoryLimit(error)) throw;
      // Each try at a wide file takes seconds, so one that no block size can help is found early.
      const auto reads_no_row = [&] {
        return done == 0 && blocking.most_rows == 0 &&
               !FirstRowFits(SelectFile(fd, format, described, origins, {.most_rows = 1}),
                             memory.MostDecodingBytes());
      };
      if ((blocking.most_rows == 1 && limit == memory.MostDecodingBytes()) || reads_no_row()) {
        const std::string& label = OriginOfRow(origins, done).slice->input.label;
        throw FinalError(memory.DecodingRefusal(error).Within(label));
      }
      blocking.most_rows = blocking.most_rows == 0
                               ? kFirstCutRows
                               : std::max<uint64_t>(1, blocking.most_rows / kShrinking);
      limit = memory.MostDecodingBytes();
      memory.MakeRoom();
    }
    if (tally_.done()) return done;
  }
}

void TypedReader::Follow(Selection& selection, const std::vector<Origin>& origins, uint64_t rows,
                         uint64_t& done) {
  const uint64_t skipped = done;
  selection.row_limit = tally_.rows_left();
  selection.whole_rows = tally_.wants_bad_rows();
  selection.bad_row = [&, skipped](const BadResultRow& row) {
    const std::string& label = OriginOfRow(origins, skipped + row.index).slice->input.label;
    const std::string place = PlaceOfRow(origins, skipped + row.index);
    try {
      tally_.Reject({.label = label, .extension = ".jsonl"}, std::string(row.json) + "\n",
                    {ErrorKind::kBadInput, place + ": " + row.reason, row.hint});
    } catch (const Error& error) {
      throw FinalError(error);
    }
  };
  selection.progress = [&, skipped, rows](uint64_t selected) {
    const uint64_t step = skipped + selected - done;
    // The held bytes are told in step with the rows.
    const uint64_t rows_left = rows == 0 ? 0 : std::max(rows - std::min(rows, done), step);
    const uint64_t bytes = rows_left == 0 ? 0 : held_bytes_ / rows_left * step;
    held_bytes_ -= bytes;
    done += step;
    tally_.Add(step, bytes);
  };
}

void TypedReader::Run(Selection selection, const std::vector<Origin>& origins, uint64_t& done) {
  if (columns_wanted_ != nullptr) {
    *columns_wanted_ = selection.columns;
    return tally_.Add(1, 0);
  }
  Follow(selection, origins, bundle_ ? bundle_->rows() : 0, done);
  WatchedSink sink(sink_);
  try {
    select_.Run(selection, sink);
  } catch (const FinalError&) {
    throw;
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::kCheck ? error.Within(origins[0].slice->input.label) : error;
  }
}

}  // namespace partload::format
