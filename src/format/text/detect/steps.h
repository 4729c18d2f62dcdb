// The steps of DetectText(). Each fills in its part of the format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "format/text/binding.h"
#include "format/text/detect/sample.h"
#include "format/text/options.h"
#include "types/names.h"

namespace partload::format {

// Enough rows to see a dialect by, and few enough for ten thousand small files.
constexpr size_t kSampleBytes = 2048;

struct TextHead {
  const std::string& label;
  const Target& target;
  const source::Constants& constants;
  GivenText given;
  std::vector<std::string> names;  // Of all the table's columns.
  types::NameMatcher matcher;      // For those.
  // In UTF-8, from behind the preamble found so far, and padded. If it is the `whole` input, it
  // ends in a line end.
  std::string_view text;
  bool whole = false;

  // Whether the label has this extension, perhaps before that of a compression.
  bool Named(std::string_view extension) const;
  // How many of `fields` name a column of the table.
  size_t CountNames(const std::vector<std::string>& fields) const;

  // Those of --columns, or the table's in their order.
  std::vector<std::string> ExpectedColumns() const;

  // What would become of `fields` as a row of `columns`.
  struct Trial {
    size_t typed = 0;    // Those that are not blank, in columns that are not text.
    size_t refused = 0;  // Of those.
    size_t words = 0;    // Of those refused, the ones that do not start with a digit.
  };
  Trial TryAsData(const std::vector<std::string>& fields,
                  const std::vector<std::string>& columns) const;
};

// The syntax and the layout, if it is JSON. Else false. Throws kCheck if no key names a column.
bool DetectJson(const TextHead& head, TextFormat& format);
// The delimiter, quotes and escapes.
void DetectDialect(const TextHead& head, TextFormat& format);
// For a target without columns: the same with the input's own, typed well enough for the steps
// below. It stays without any if the input has no rows.
Target GuessTarget(const TextHead& head, const TextFormat& format);
// The title, the header and the columns. Returns the bytes of `head.text` that stand above the
// rows.
size_t DetectColumns(const TextHead& head, TextFormat& format);
// The decimal mark and the order of day and month.
void DetectSpelling(const TextHead& head, TextFormat& format);
// What to do with a last row that looks like totals.
void DetectTotals(const TextHead& head, TextFormat& format);

}  // namespace partload::format
