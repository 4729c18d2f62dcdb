#include "format/typed/bundle.h"

#include <fmt/core.h>

#include "base/units.h"
#include "format/typed/checked_select.h"
#include "source/source.h"

namespace partload::format {

Bundle::Bundle(const EngineFormat& format, std::string_view schema, std::string directory)
    : format_(format),
      schema_(schema),
      directory_(std::move(directory)),
      file_(MakeScratchFile(directory_)) {
  const std::string_view header = format.trailer != nullptr ? format.first_bytes : schema;
  file_.Write(header);
  end_.bytes = header.size();
}

bool Bundle::Takes(const EngineFormat& format, const Piece& piece) const {
  constexpr uint64_t kFullBytes = 32 * kMiB;
  constexpr uint64_t kFullEntryBytes = 2 * kMiB;  // The engine's footer is ten times as large.
  return &format == &format_ && end_.bytes < kFullBytes && entries_.size() < kFullEntryBytes &&
         piece.schema == schema_;
}

void Bundle::Add(const Piece& piece, const Origin& origin) {
  if (origins_.empty() || origins_.back().slice != origin.slice) {
    origins_.push_back(origin);
    origins_.back().start = end_.rows;
    ends_.emplace_back();
  }
  file_.Write(piece.before);
  if (source::CopyStream(*piece.body, file_, piece.size) != piece.size)
    ThrowTruncated("a block of rows");
  file_.Write(piece.after);
  if (piece.entry) entries_ += piece.entry(end_.bytes, file_);
  end_ = {file_.Size(), end_.rows + piece.rows, end_.pieces + 1, entries_.size()};
  ends_.back() = end_;
}

const File& Bundle::Finish() {
  file_.Write(Trailer(end_));
  return file_;
}

File Bundle::Prefix(size_t count) const {
  const End& end = ends_.at(count - 1);
  File prefix = MakeScratchFile(directory_);
  const auto whole = source::SourceOfFile(File::OpenToRead(PathOfDescriptor(file_.fd())));
  source::CopyStream(*whole->Open(0, end.bytes), prefix);
  prefix.Write(Trailer(end));
  return prefix;
}

std::string Bundle::Trailer(const End& end) const {
  if (format_.trailer == nullptr) return "";
  return format_.trailer(schema_, end.rows, end.pieces,
                         std::string_view(entries_).substr(0, end.entry_bytes));
}

void ThrowTruncated(std::string_view what) {
  throw Error(ErrorKind::kBadInput, fmt::format("the input is truncated: {} breaks off", what),
              "wait until it is written completely, or copy it again");
}

}  // namespace partload::format
