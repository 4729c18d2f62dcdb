#include "format/batch/bad_row_filter.h"

#include <fmt/core.h>

#include <utility>

#include "base/quote.h"
#include "base/text.h"
#include "format/typed/checked_select.h"
#include "format/typed/typed_reader.h"
#include "source/source.h"

namespace partload::format {
namespace {

constexpr uint64_t kUndecidedBytes = 16 * kMiB;
constexpr uint64_t kUndecidedRowBytes = 512;  // About what a row takes beside its text.

std::string StructureOfColumns(const std::vector<ColumnDef>& columns) {
  std::vector<types::Field> fields;
  fields.reserve(columns.size());
  for (const ColumnDef& column : columns) fields.push_back({column.name, column.type});
  return StructureOf(fields);
}

}  // namespace

BadRowFilter::BadRowFilter(const ReadContext& context, Target inputs, KeptRows kept_rows)
    : tally_(context),
      kept_rows_(std::move(kept_rows)),
      structure_(StructureOfColumns(inputs.columns)),
      reader_(std::move(inputs), {.bad_row = [this](const BadRow&) { unreadable_ = true; }},
              *this) {}

void BadRowFilter::Add(const RejectsLayout& layout, std::string_view row, const Error& problem,
                       const TextSlice* text) {
  const TextSlice json{.format = {.syntax = TextFormat::Syntax::kJsonLines},
                       .constants = {{source::kLabelColumn, layout.label}}};
  const uint64_t before = reader_.rows();
  unreadable_ = false;
  reader_.ReadMessage(row, text != nullptr ? *text : json);
  Held held{layout, std::string(row), problem};
  if (unreadable_ || reader_.rows() == before) return Reject(held);
  PARTLOAD_CHECK(reader_.rows() == before + 1);
  held_.push_back(std::move(held));
  held_bytes_ += row.size() + layout.preamble.size() + kUndecidedRowBytes;
  if (held_bytes_ >= kUndecidedBytes) Decide();
}

void BadRowFilter::Decide() {
  if (held_.empty()) return;
  reader_.Flush();
  const File file = source::MakeMemoryFile();
  file.Write(std::exchange(native_, {}));
  const std::string kept = kept_rows_(
      fmt::format("file('{}', Native, {})", PathOfDescriptor(file.fd()), SqlString(structure_)));
  filtered_ += held_.size();
  for (const std::string& number : Split(kept, '\n')) {
    if (number.empty()) continue;
    --filtered_;
    Reject(held_.at(std::stoull(number)));
  }
  held_.clear();
  held_bytes_ = 0;
}

void BadRowFilter::Reject(const Held& held) {
  try {
    tally_.Reject(held.layout, held.row, held.problem);
  } catch (const Error& error) {
    throw FinalError(error);
  }
}

ReadCounts BadRowFilter::Finish(ReadCounts counts) {
  Decide();
  tally_.Finish();
  counts.filtered += filtered_;
  counts.rejected += tally_.counts().rejected;
  return counts;
}

}  // namespace partload::format
