#include "format/files/readers.h"

#include <algorithm>

#include "source/folder_columns.h"
#include "types/names.h"

namespace partload::format {

void Readers::ReadText(const Slice& slice, const TextFormat& format,
                       source::DecodedStream& stream) {
  if (typed_) typed_->Flush();
  if (tally_.done()) return;
  const TextSlice text{.label = slice.input.label,
                       .format = format,
                       .at_start = slice.begin == 0,
                       .at_end = slice.last,
                       .first_line = slice.first_line,
                       .constants = source::FolderColumns(slice.input, target_.options)};
  if (context_.visit_text) return context_.visit_text(text, stream);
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
  if (!stream.bytes().Peek(1).empty()) text_->Read(stream.bytes(), text);
  text_progress_();
  text_progress_ = [] {};
}

void Readers::Reject(const BadRow& row) {
  const TextSlice& slice = row.slice;
  source::Constants folders = slice.constants;
  std::erase_if(folders, [&](const auto& folder) {
    return std::ranges::none_of(target_.columns, [&](const ColumnDef& column) {
      return types::NamesMatch(column.name, folder.first);
    });
  });
  tally_.Reject({slice.label, RejectsExtension(slice.format), RejectsPreamble(slice.format),
                 std::move(folders)},
                row.raw, row.AsError(), &slice);
}

void Readers::FlushText() {
  if (!text_) return;
  text_->Flush();
  tally_.Add(text_->rows() - text_rows_, 0);
  text_.reset();
}

TypedReader& Readers::Typed() {
  FlushText();
  if (!typed_) typed_.emplace(context_, tally_, sink_);
  return *typed_;
}

void Readers::Flush() {
  FlushText();
  if (typed_) typed_->Flush();
}

}  // namespace partload::format
