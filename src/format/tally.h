// Counts what a batch has read, and keeps its rejected rows.
//
// Rejected rows go into files that load as they are, under the key=value folders of their input.
// The reasons go into `_reasons/`, which a load of the folder skips:
//
//   year=2024/1-orders.csv        _reasons/1-orders.csv.txt
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file.h"
#include "format/context.h"
#include "source/folder_columns.h"

namespace partload::format {

// For a bad row that has no advice of its own. Other faults of an input cannot be set aside.
constexpr const char* kSetAsideHint =
    "mend the input, or run again with --max-errors 100 --rejects rejects/";

// How to save the rejected rows of one input.
struct RejectsLayout {
  std::string label;
  std::string extension;
  std::string preamble;
  source::Constants folders;

  bool operator==(const RejectsLayout&) const = default;
};

class Tally {
 public:
  explicit Tally(const ReadContext& context) : context_(context) {}

  const ReadCounts& counts() const { return counts_; }
  void Add(uint64_t rows, uint64_t bytes);

  bool done() const { return context_.row_limit != 0 && counts_.rows >= context_.row_limit; }
  // 0 means no limit. Meaningless once done().
  uint64_t rows_left() const {
    return context_.row_limit == 0 ? 0 : context_.row_limit - counts_.rows;
  }
  bool saves_rejects() const { return context_.max_errors > 0 && !context_.rejects_dir.empty(); }
  bool wants_bad_rows() const { return saves_rejects() || context_.take_bad_row; }

  // Saves `row`, which ends in a line end, or throws `problem` if it is one too many. `text`
  // says how the row is written; without it, it is JSON.
  void Reject(const RejectsLayout& layout, std::string_view row, const Error& problem,
              const TextSlice* text = nullptr);
  // Makes the saved rows durable.
  void Finish();

 private:
  void StartFiles(const RejectsLayout& layout);

  const ReadContext& context_;
  ReadCounts counts_;
  RejectsLayout layout_;
  File rows_;
  File reasons_;
  uint64_t files_ = 0;
};

}  // namespace partload::format
