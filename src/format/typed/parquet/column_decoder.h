// Turns one column's pages into the columns of Native blocks.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "format/typed/parquet/pages.h"
#include "format/typed/parquet/runs.h"
#include "format/typed/parquet/values.h"
#include "format/typed/projection.h"

namespace partload::format {

class ColumnDecoder {
 public:
  // Nothing unless it can do what the passage says. See NewStringValues() for `most_bytes`.
  static std::optional<ColumnDecoder> For(const FlatColumn& column, const Passage& passage,
                                          bool far_years, uint64_t most_bytes);

  // The pages outlive the decoding, and must hold exactly so many rows.
  void Start(Pages& pages, uint64_t rows);
  // Appends the next rows' column, with its name and type, and then its mask if it has one. After
  // false, only Start() may be called.
  bool Append(size_t rows, types::Bytes& out);

 private:
  bool StartPage();
  bool StartValues(const DecodedPage& page);
  // From the current page, into the block's rows from `first` on.
  bool Read(size_t first, size_t rows);

  FlatColumn column_;
  Passage passage_;
  bool nullable_ = false;  // The table's column.
  std::unique_ptr<PageValues> values_;

  Pages* pages_ = nullptr;
  uint64_t rows_left_ = 0;  // Behind the current page.
  uint64_t page_rows_left_ = 0;
  RunReader levels_;
  std::optional<RunReader> indexes_;  // If the page has those,
  std::string_view plain_;            // and else its values.
  std::vector<uint32_t> numbers_;
  std::string nulls_;  // Empty while the block has none.
};

}  // namespace partload::format
