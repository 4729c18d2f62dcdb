// The part of TypedReader that reads pieces with a decoder of our own.
#include <future>

#include "base/task_pool.h"
#include "format/typed/typed_reader.h"

namespace partload::format {
namespace {

constexpr uint64_t kLeastThreadedPieceBytes = 512 * kKiB;
constexpr uint64_t kFewestDecodedRows = 256;

}  // namespace

PieceDecoder* TypedReader::DecoderFor(const EngineFormat& format, const Piece& piece,
                                      const Origin& origin) {
  if (format.new_decoder == nullptr || context_.row_limit != 0 || context_.recipe.read.round)
    return nullptr;
  // A bundle joins tiny pieces into blocks of a useful size.
  if (piece.rows < kFewestDecodedRows && piece.size < kLeastThreadedPieceBytes) return nullptr;
  if (!decoding_ || decoding_->schema != piece.schema || !origin.HasKeysOf(decoding_->origin)) {
    if (bundle_) Flush();
    decoding_ = {.schema = std::string(piece.schema), .origin = origin};
    PlanDecoding(format);
  }
  PieceDecoder* const decoder = decoding_->decoder.get();
  return decoder != nullptr && decoder->Takes(piece) ? decoder : nullptr;
}

// The engine says what the columns are, of a file that has no rows.
void TypedReader::PlanDecoding(const EngineFormat& format) {
  Bundle empty(format, decoding_->schema, context_.work_dir);
  const int fd = empty.Finish().fd();
  const std::string& label = decoding_->origin.slice->input.label;
  try {
    decoding_->described = select_.Describe(FileFunction(fd, format));
    Selection selection = SelectFile(fd, format, decoding_->described, {decoding_->origin});
    selection.dictionaries = true;
    decoding_->projection = select_.ProjectionOf(selection);
    decoding_->projection.checked = false;
    MakeDecoder(format);
  } catch (const Error& error) {
    if (IsReadFailure(error)) throw FinalError(UnreadableFile(error, format, label));
    throw error.kind() == ErrorKind::kCheck ? error.Within(label) : error;
  }
}

void TypedReader::MakeDecoder(const EngineFormat& format) {
  decoding_->decoder =
      format.new_decoder({decoding_->schema, decoding_->described, decoding_->projection,
                          TargetOf(context_.recipe).far_years, context_.memory});
}

void TypedReader::DecodePiece(const EngineFormat& format, const Piece& piece,
                              const Origin& origin) {
  Piece local = piece;
  std::unique_ptr<source::Source> copy;
  std::unique_ptr<source::ByteStream> body;
  if (piece.file == nullptr) {
    File file = MakeScratchFile(context_.work_dir);
    if (source::CopyStream(*piece.body, file, piece.size) != piece.size)
      ThrowTruncated("a block of rows");
    copy = source::SourceOfFile(std::move(file));
    body = copy->Open(0, piece.size);
    local.body = body.get();
  }
  decoding_->decoder->Start(piece, copy ? *copy->file() : *piece.file, copy ? 0 : piece.begin,
                            origin.folders);
  const uint64_t done = RunDecoder(piece, origin);
  if (done == piece.rows) return;
  MakeDecoder(format);  // The old one's pages would lie beside the engine's.
  AddToBundle(format, local, origin);
  if (done > 0) ReadBundle(done);
}

uint64_t TypedReader::RunDecoder(const Piece& piece, const Origin& origin) {
  PieceDecoder& decoder = *decoding_->decoder;
  const std::string_view first = decoder.Next();
  if (first.empty()) return 0;
  if (bundle_) Flush();  // Its rows come first.

  const std::vector<Origin> origins = {origin};
  uint64_t done = 0;
  Selection selection;
  Follow(selection, origins, piece.rows, done);
  selection.admit = [&](uint64_t /*rows*/, uint64_t bytes) {
    if (bytes > context_.memory.LargestBlock()) throw LargeBlock(0);
  };
  // With a second thread, each block is decoded while the one before it is passed on.
  std::optional<TaskPool> pool;
  if (context_.threads > 1 && piece.size >= kLeastThreadedPieceBytes) pool.emplace(1, 1);
  std::future<std::string_view> coming;
  const auto next = [&] {
    const std::string_view block = !coming.valid() ? first : coming.get();
    const auto decode = [&] { return decoder.Next(); };
    if (!block.empty())
      coming = pool ? pool->Run(decode) : std::async(std::launch::deferred, decode);
    return block;
  };
  WatchedSink sink(sink_);
  try {
    select_.RunOn(selection, decoding_->projection, next, sink);
  } catch (const LargeBlock&) {  // NOLINT(bugprone-empty-catch): the engine makes smaller ones.
  }
  return done;
}

}  // namespace partload::format
