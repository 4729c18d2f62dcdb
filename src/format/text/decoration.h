// Lines among the rows of CSV or TSV that are not rows: the header again, where files were joined;
// a client's footer; a row of totals.
#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

#include "format/text/field.h"
#include "format/text/text_format.h"

namespace partload::format {

class Decoration {
 public:
  enum class Kind {
    kRow,
    kSkipped,      // The header again, or the totals that detection has added up.
    kOtherHeader,  // The header's names in another order.
  };

  // `format` outlives it.
  explicit Decoration(const TextFormat& format);

  // Whether the columns could take such a line as a row, so that each row must be looked at. If
  // not, it is enough to look at those that they refuse.
  bool may_fit() const { return may_fit_; }
  // Quick, and true of all that is not kRow, and of a row behind a BOM.
  bool Suspects(const IndexedFields& fields, size_t row) const;
  Kind KindOf(const IndexedFields& fields, size_t row) const;

 private:
  std::vector<std::string> NamesIn(const IndexedFields& fields, size_t row) const;

  const TextFormat& format_;
  bool may_fit_;
  std::vector<std::vector<std::string>> header_;  // Its lines, in lower case.
  std::bitset<256> first_bytes_;                  // Of the header's names.
};

// Whether `line` is one such as "(2 rows)", or the end of PostgreSQL's COPY.
bool IsFooter(std::string_view line);

// The count of rows above the footers that end `fields`. Blank lines among those go with them.
size_t RowsAboveFooter(const IndexedFields& fields);

// The last row that is neither blank nor a footer, if it has only numbers behind a label such as
// Total, or stands apart as ClickHouse's totals do. Else fields.rows().
size_t FindTotals(const IndexedFields& fields, const TextFormat& format);

}  // namespace partload::format
