// A row that --where leaves out need not fit the table. The readers cannot know that, so the rows
// that they refuse come here, and are read again for only the columns that the expressions name.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "format/context.h"
#include "format/tally.h"
#include "format/text/parse/reader.h"

namespace partload::format {

class BadRowFilter : types::BlockSink {
 public:
  // Given a table with the target's columns, the numbers of the rows that are kept, one a line.
  using KeptRows = std::function<std::string(const std::string& table)>;

  // `context` outlives it, and says what becomes of the rows that are bad after all.
  BadRowFilter(const ReadContext& context, Target inputs, KeptRows kept_rows);

  // For ReadContext::take_bad_row.
  void Add(const RejectsLayout& layout, std::string_view row, const Error& problem,
           const TextSlice* text);
  // Adds the rows that it was given to the reader's counts, as rejected or as filtered.
  ReadCounts Finish(ReadCounts counts);

 private:
  struct Held {
    RejectsLayout layout;
    std::string row;
    Error problem;
  };

  void Append(const types::Block& block) override { native_ += block.native; }
  void Decide();
  void Reject(const Held& held);

  Tally tally_;
  const KeptRows kept_rows_;
  std::string structure_;
  bool unreadable_ = false;  // The latest row, even for these columns.
  TextReader reader_;
  std::vector<Held> held_;  // One for each row of `native_`.
  uint64_t held_bytes_ = 0;
  std::string native_;
  uint64_t filtered_ = 0;
};

}  // namespace partload::format
