#include "format/typed/parquet/column_decoder.h"

#include <algorithm>

#include "base/native.h"

namespace partload::format {

std::optional<ColumnDecoder> ColumnDecoder::For(const FlatColumn& column, const Passage& passage,
                                                bool far_years, uint64_t most_bytes) {
  ColumnDecoder decoder;
  const types::Type type = types::ParseType(passage.to.type);
  decoder.column_ = column;
  decoder.passage_ = passage;
  decoder.nullable_ = type.kind == types::Kind::kNullable;
  const types::Type& to = decoder.nullable_ ? type.children[0] : type;
  decoder.values_ = column.storage == FlatColumn::Storage::kString
                        ? NewStringValues(to, most_bytes)
                        : NewNumberValues(column, passage.from.bare(), to, far_years);
  return decoder.values_ ? std::optional(std::move(decoder)) : std::nullopt;
}

void ColumnDecoder::Start(Pages& pages, uint64_t rows) {
  pages_ = &pages;
  rows_left_ = rows;
  page_rows_left_ = 0;
  values_->Clear();
}

bool ColumnDecoder::StartValues(const DecodedPage& page) {
  using Kind = DecodedPage::Kind;
  constexpr int kWidestIndex = 32;
  const std::string_view bytes = page.values;
  indexes_.reset();
  plain_ = bytes;
  if (column_.storage == FlatColumn::Storage::kBit) {
    // A bit is an index into false and true.
    if (page.kind == Kind::kPlain) indexes_ = RunReader::OfBits(bytes);
    if (page.kind == Kind::kBitRuns && bytes.size() >= 4)
      indexes_.emplace(bytes.substr(4, Load<uint32_t>(bytes.data())), 1);
    return indexes_ && values_->SetDictionary({"\0\0\0\0\1\0\0\0", 8}, 2);
  }
  if (page.kind != Kind::kIndexes) return page.kind == Kind::kPlain;
  // A page of NULLs may lack even the width.
  const int width = bytes.empty() ? 0 : static_cast<uint8_t>(bytes[0]);
  indexes_.emplace(bytes.substr(bytes.empty() ? 0 : 1), width);
  return width <= kWidestIndex;
}

bool ColumnDecoder::StartPage() {
  const std::optional<DecodedPage> page = pages_->Next();
  if (!page) return false;
  if (page->kind == DecodedPage::Kind::kDictionary)
    return values_->SetDictionary(page->values, page->count);
  if (page->count > rows_left_) return false;
  page_rows_left_ = page->count;
  rows_left_ -= page->count;
  levels_ = RunReader(page->levels, 1);
  return StartValues(*page);
}

bool ColumnDecoder::Read(size_t first, size_t rows) {
  size_t count = rows;
  if (column_.optional && !levels_.SkipRepeats(1, rows)) {
    const std::span<uint32_t> levels(numbers_.data(), rows);
    if (!levels_.Read(levels)) return false;
    count = std::ranges::count(levels, 1U);
    if (count < rows) {
      nulls_.resize(numbers_.size());
      std::ranges::transform(levels, nulls_.data() + first,
                             [](uint32_t level) { return static_cast<char>(level ^ 1); });
    }
  }
  if (!indexes_) return values_->AddPlain(plain_, count);
  const std::span<uint32_t> indexes(numbers_.data(), count);
  return indexes_->Read(indexes) && values_->AddIndexed(indexes);
}

bool ColumnDecoder::Append(size_t rows, types::Bytes& out) {
  numbers_.resize(rows);
  nulls_.clear();
  for (size_t done = 0; done < rows;) {
    if (page_rows_left_ == 0) {
      if (!StartPage()) return false;
      continue;
    }
    const size_t count = std::min<uint64_t>(rows - done, page_rows_left_);
    if (!Read(done, count)) return false;
    page_rows_left_ -= count;
    done += count;
  }
  if (!nulls_.empty() && !nullable_ && !passage_.null_is_zero) return false;

  const auto put_nulls = [&] { nulls_.empty() ? out.Fill(rows, 0) : types::PutBytes(nulls_, out); };
  types::PutString(passage_.to.name, out);
  types::PutString(passage_.to.type, out);
  if (nullable_) put_nulls();
  values_->Write(nulls_, out);
  if (passage_.masked) {
    types::PutString(types::MaskOf(passage_.to.name), out);
    types::PutString("UInt8", out);
    put_nulls();
  }
  return true;
}

}  // namespace partload::format
