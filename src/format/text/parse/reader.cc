#include "format/text/parse/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <optional>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/task_pool.h"
#include "base/text.h"
#include "format/target.h"
#include "format/text/chunker.h"
#include "format/text/encoding.h"
#include "format/text/field.h"
#include "format/text/json_rows.h"
#include "format/text/parse/row_parser.h"
#include "format/text/text_format.h"
#include "source/folder_columns.h"

namespace partload::format {
namespace {

constexpr size_t kSerialChunkBytes = 128 * kKiB;    // With its index, it stays in the cache.
constexpr size_t kParallelChunkBytes = 512 * kKiB;  // Each becomes a block.
constexpr size_t kLeastParallelBytes = kMiB;
constexpr size_t kLanesPerThread = 3;  // So that no thread waits while the sink works.
constexpr size_t kBlockTextBytes = 4 * kMiB;
constexpr size_t kMostBlockRows = 65536;

// What a value takes in a block, however short its text is.
size_t LeastBytesOf(const types::Type& type) {
  const bool nested = type.kind == types::Kind::kTuple || type.kind == types::Kind::kNullable ||
                      type.kind == types::Kind::kLowCardinality;
  if (!nested) return type.size > 0 ? type.size : sizeof(uint64_t);
  size_t bytes = 1;
  for (const types::Type& child : type.children) bytes += LeastBytesOf(child);
  return bytes;
}

// How many rows of these columns fill a block, if their text is short.
size_t RowsInBlock(const std::vector<types::BlockWriter::Target>& targets) {
  size_t row_bytes = 1;
  for (const auto& target : targets) row_bytes += LeastBytesOf(types::ParseType(target.type));
  return std::clamp<size_t>(kBlockBytes / 2 / row_bytes, 1, kMostBlockRows);
}

// What one thread needs to turn a chunk into a block.
struct TextLane {
  TextChunk chunk;
  uint64_t first_line = 1;
  bool last = false;  // The input ends with its chunk.
  std::unique_ptr<RowParser> parser;
  std::optional<types::BlockWriter> writer;
  types::Bytes native;
  std::future<ParsedChunk> parsed;
};

[[noreturn]] void RefuseChunk(const TextChunk& chunk, const TextSlice& slice, uint64_t line) {
  std::string_view row = chunk.text();
  if (slice.format.json()) {
    const size_t start = std::min(row.find_first_not_of(" ,\t\r\n"), row.size());
    line += std::count(row.begin(), row.begin() + start, slice.format.newline);
    row.remove_prefix(start);
  }
  const bool quoted = slice.format.syntax == TextFormat::Syntax::kQuoted;
  const bool too_long = chunk.flaw == TextChunk::Flaw::kTooLong;
  const std::string complaint =
      too_long ? fmt::format("is longer than the limit of {}", FormatSize(kLongestRow))
      : quoted ? "has a quote that is never closed"
               : "is cut off by the end of the input";
  throw Error(
      ErrorKind::kBadInput,
      fmt::format("{} line {}: the row {} {}", slice.label, line, types::Show(row), complaint),
      too_long ? "look for an unclosed quote or bracket in it"
      : quoted ? "the input may be truncated; if it escapes quotes with a backslash, pass --escape "
                 "backslash"
               : "the input may be truncated");
}

[[noreturn]] void RefuseWideRow(const TextChunk& chunk, const TextSlice& slice, uint64_t line) {
  const std::string_view text = chunk.text();
  const size_t start =
      IndexedFields(text, chunk.index, slice.format).Start(chunk.index.rows.size());
  line += std::count(text.begin(), text.begin() + start, slice.format.newline);
  throw Error(ErrorKind::kBadInput,
              fmt::format("{} line {}: the row has more than the limit of {} fields", slice.label,
                          line, FormatCount(kMostFields)),
              "check the input's line ends");
}

// Whether each field starts as a name does.
bool CouldBeHeader(std::string_view row, const TextFormat& format) {
  if (format.json()) return false;
  return std::ranges::none_of(Split(row, format.delimiter[0]), [](const std::string& field) {
    const size_t first = field.find_first_not_of(" \"");
    return first != std::string::npos && field.find_first_of("0123456789+-.[{(\\") == first;
  });
}

// A chunk is larger than was asked for only by its last row.
uint64_t LastLineOf(const TextLane& lane) {
  return lane.first_line + std::max<uint64_t>(lane.chunk.lines, 1) - 1;
}

}  // namespace

Error BadRow::AsError() const {
  return {ErrorKind::kBadInput, fmt::format("{} line {}: {}", slice.label, line, reason), hint};
}

class TextReader::Impl {
 public:
  Impl(Target target, TextReaderOptions options, types::BlockSink& sink)
      : target_(std::move(target)), options_(std::move(options)), sink_(sink) {}

  uint64_t rows() const { return rows_; }

  void Read(source::ByteStream& input, const TextSlice& slice) {
    if (RowsLeft() == 0) return;
    Bind(slice, false);
    std::optional<DecodingStream> decoded;
    if (!slice.format.encoding.empty()) decoded.emplace(input, slice.format.encoding, slice.label);
    source::ByteStream& text = decoded ? *decoded : input;
    std::optional<JsonRowsStream> rows;
    if (slice.format.layout != TextFormat::Layout::kObjects)
      rows.emplace(text, slice.format, slice.label, !target_.options.columns.empty());
    TextChunker chunker(rows ? *rows : text, slice.format);
    line_ = slice.first_line;
    array_closed_ = false;
    if (slice.at_start && !rows) {
      chunker.SkipPreamble();
      line_ += slice.format.preamble_lines;
    }
    // Small inputs share blocks, and are not worth a thread.
    const bool parallel = options_.threads > 1 && options_.row_limit == 0;
    for (size_t bytes = 0; !chunker.done() && RowsLeft() > 0; bytes += own_.chunk.bytes.size()) {
      if (parallel && bytes >= kLeastParallelBytes && own_.chunk.bytes.size() <= kBlockTextBytes) {
        ReadInParallel(chunker, slice);
        bytes = 0;
      } else {
        chunker.NextIndexed(std::min(kSerialChunkBytes, block_text_bytes_), own_.chunk);
        Number(own_, slice.at_end && chunker.done());
        ParseHere(slice);
      }
    }
    if (slice.format.syntax == TextFormat::Syntax::kJsonArray && slice.at_end && !array_closed_ &&
        RowsLeft() > 0) {
      throw Error(ErrorKind::kBadInput,
                  fmt::format("{} line {}: the JSON array has no closing ]", slice.label, line_),
                  "the input may be truncated");
    }
  }

  void ReadMessage(std::string_view text, const TextSlice& slice) {
    if (RowsLeft() == 0) return;
    Bind(slice, true);
    if (text.size() > kMostFields && (text.size() > kLongestRow || HasTooManyFields(text, slice))) {
      ++rows_;
      return Report(text, types::Fault::Of(text, "is past the limit on a row's size"),
                    slice.first_line, slice);
    }
    own_.first_line = slice.first_line;
    own_.chunk.flaw = TextChunk::Flaw::kNone;
    own_.chunk.indexed = false;
    own_.chunk.bytes.Resize(0);
    types::PutBytes(text, own_.chunk.bytes);
    if (!text.ends_with(slice.format.newline)) own_.chunk.bytes.Push(slice.format.newline);
    PadText(own_.chunk.bytes);
    ParseHere(slice);
  }

  void Flush() {
    held_bytes_ = 0;
    if (!own_.writer || own_.writer->rows() == 0) return;
    const uint64_t rows = own_.writer->rows();
    own_.writer->Write(own_.native);
    sink_.Append({own_.writer->fields(), rows, own_.native.bytes()});
  }

 private:
  static bool HasTooManyFields(std::string_view text, const TextSlice& slice) {
    const auto delimiters = std::count(text.begin(), text.end(), slice.format.delimiter[0]);
    return !slice.format.json() && static_cast<size_t>(delimiters) >= kMostFields;
  }

  uint64_t RowsLeft() const {
    return options_.row_limit == 0 ? UINT64_MAX : options_.row_limit - rows_;
  }

  void Bind(const TextSlice& slice, bool message) {
    if (binding_ && message == bound_to_message_ && slice.format == bound_format_ &&
        slice.constants == bound_constants_) {
      return;
    }
    auto binding = std::make_unique<TextBinding>(slice, target_);
    if (message && slice.format.json()) binding->format.syntax = TextFormat::Syntax::kJsonObjects;
    if (!binding_ || binding->targets != binding_->targets ||
        binding->spelling != binding_->spelling) {
      Flush();
      own_.writer.emplace(binding->targets, binding->spelling);
      block_rows_ = RowsInBlock(binding->targets);
      block_text_bytes_ = 2 * block_rows_;
    }
    binding_ = std::move(binding);
    own_.parser = NewParser();
    bound_to_message_ = message;
    bound_format_ = slice.format;
    bound_constants_ = slice.constants;
  }

  std::unique_ptr<RowParser> NewParser() const {
    return binding_->format.json() ? NewJsonParser(*binding_, target_)
                                   : NewDelimitedParser(*binding_, target_);
  }

  void Number(TextLane& lane, bool last) {
    ThrowIfInterrupted();
    lane.last = last;
    lane.first_line = line_;
    line_ += lane.chunk.lines;
  }

  ParsedChunk Parse(TextLane& lane, const TextSlice& slice, uint64_t row_limit) const {
    TextChunk& chunk = lane.chunk;
    if (chunk.flaw != TextChunk::Flaw::kNone) RefuseChunk(chunk, slice, lane.first_line);
    if (chunk.bytes.size() > kBlockTextBytes && !options_.memory.FitsRow(chunk.bytes.size())) {
      throw options_.memory.RowRefusal(chunk.bytes.size())
          .Within(fmt::format("{} line {}", slice.label, LastLineOf(lane)));
    }
    if (!chunk.indexed) IndexText(chunk.text(), binding_->format, chunk.index);
    if (!chunk.index.complete) RefuseWideRow(chunk, slice, lane.first_line);
    return lane.parser->Parse(chunk.text(), chunk.index, lane.last, row_limit, *lane.writer);
  }

  void ParseHere(const TextSlice& slice) {
    Account(own_, Parse(own_, slice, RowsLeft()), slice);
    held_bytes_ += own_.chunk.bytes.size();
    if (held_bytes_ >= kBlockTextBytes || own_.writer->rows() >= block_rows_) Flush();
  }

  // Keeps a chunk in each lane, and empties the lanes in the order that they were filled. Stops
  // early behind a long row, because each lane would come to hold several copies of one.
  void ReadInParallel(TextChunker& chunker, const TextSlice& slice) {
    Flush();
    std::vector<TextLane> lanes(options_.threads * kLanesPerThread);
    TaskPool pool(options_.threads, lanes.size());
    bool stopping = chunker.done();
    for (size_t turn = 0, busy = 0; busy > 0 || !stopping; ++turn) {
      TextLane& lane = lanes[turn % lanes.size()];
      if (lane.parsed.valid()) {
        --busy;
        const ParsedChunk parsed = lane.parsed.get();
        Account(lane, parsed, slice);
        const uint64_t good = parsed.rows - parsed.rejects.size();
        if (good > 0) sink_.Append({lane.writer->fields(), good, lane.native.bytes()});
      }
      if (stopping) continue;
      if (!lane.parser) {
        lane.parser = NewParser();
        lane.writer.emplace(binding_->targets, binding_->spelling);
      }
      chunker.Next(std::min(kParallelChunkBytes, block_text_bytes_), lane.chunk);
      stopping = chunker.done() || lane.chunk.bytes.size() > kBlockTextBytes;
      Number(lane, slice.at_end && chunker.done());
      lane.parsed = pool.Run([this, &lane, &slice] {
        ParsedChunk parsed = Parse(lane, slice, UINT64_MAX);
        lane.writer->Write(lane.native);
        return parsed;
      });
      ++busy;
    }
  }

  void Account(const TextLane& lane, const ParsedChunk& parsed, const TextSlice& slice) {
    uint64_t line = lane.first_line;
    auto counted = lane.chunk.text().begin();
    for (const ParsedChunk::Reject& reject : parsed.rejects) {
      line += std::count(counted, reject.raw.begin(), slice.format.newline);
      counted = reject.raw.begin();
      Report(reject.raw, reject.fault, line, slice);
    }
    rows_ += parsed.rows;
    if (parsed.rows > 0)
      block_text_bytes_ = lane.chunk.bytes.size() / parsed.rows * block_rows_ + 1;
    array_closed_ = parsed.array_closed || (array_closed_ && parsed.rows == 0);
    unreported_bytes_ += lane.chunk.bytes.size();
    if (unreported_bytes_ < kMiB || !options_.progress) return;
    unreported_bytes_ = 0;
    options_.progress(rows_);
  }

  void Report(std::string_view raw, const types::Fault& fault, uint64_t line,
              const TextSlice& slice) const {
    std::string saved(raw);
    if (slice.format.json()) {  // One line each, whatever the input's layout.
      saved = types::TrimBlanks(raw);
      std::replace_if(
          saved.begin(), saved.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
    }
    if (!saved.ends_with(slice.format.newline)) saved += slice.format.newline;
    BadRow row{slice, line, fault.reason(), fault.hint(), saved};
    if (line == 1 && row.hint.empty() && !bound_to_message_ && target_.options.header.empty() &&
        CouldBeHeader(raw, slice.format)) {
      row.hint = "if this line is a header with other names, pass --header yes and --columns";
    }
    if (!options_.bad_row || fault.refutes()) throw row.AsError();
    options_.bad_row(row);
  }

  const Target target_;
  const TextReaderOptions options_;
  types::BlockSink& sink_;

  std::unique_ptr<TextBinding> binding_;
  TextFormat bound_format_;
  source::Constants bound_constants_;
  bool bound_to_message_ = false;

  TextLane own_;           // The caller's thread's. Its writer gathers many chunks.
  size_t held_bytes_ = 0;  // Of the text whose rows that writer holds.
  // Short text can fill wide columns, so a chunk is also kept to about a block's rows.
  size_t block_rows_ = kMostBlockRows;
  size_t block_text_bytes_ = kSerialChunkBytes;  // Of that many rows like the latest.
  size_t unreported_bytes_ = 0;
  uint64_t rows_ = 0;
  uint64_t line_ = 1;  // Of the next chunk.
  bool array_closed_ = false;
};

TextReader::TextReader(Target target, TextReaderOptions options, types::BlockSink& sink)
    : impl_(std::make_unique<Impl>(std::move(target), std::move(options), sink)) {}
TextReader::~TextReader() = default;

void TextReader::Read(source::ByteStream& input, const TextSlice& slice) {
  impl_->Read(input, slice);
}
void TextReader::ReadMessage(std::string_view text, const TextSlice& slice) {
  impl_->ReadMessage(text, slice);
}
void TextReader::Flush() { impl_->Flush(); }
uint64_t TextReader::rows() const { return impl_->rows(); }

}  // namespace partload::format
