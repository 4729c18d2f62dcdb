// A last row that sums up the others.
#include <fmt/core.h>

#include <cmath>
#include <cstdlib>

#include "format/text/binding.h"
#include "format/text/decoration.h"
#include "format/text/detect/sample.h"
#include "format/text/detect/steps.h"
#include "types/number.h"

namespace partload::format {
namespace {

// 0 for what is no number.
double AmountOf(std::string_view text, const types::Spelling& spelling) {
  static const types::Type type = types::ParseType("Float64");
  types::Number number;
  if (types::ReadNumber(types::TrimBlanks(text), spelling, type, number)) return 0;
  return std::strtod(
      fmt::format("{}0{}e{}", number.negative ? "-" : "", number.digits, number.exponent).c_str(),
      nullptr);
}

}  // namespace

void DetectTotals(const TextHead& head, TextFormat& format) {
  format.totals_doubted = format.decorated && !head.whole;
  if (!format.decorated || !head.whole) return;
  const TextSample sample(head.text, format, head.text.size());
  const IndexedFields fields = sample.fields();
  const size_t last = FindTotals(fields, format);
  if (last == fields.rows() || last == 0) return;

  const types::Spelling spelling = SpellingOf(format, head.target);
  size_t amounts = 0;
  size_t sums = 0;
  for (size_t i = 0; i < fields.width(last); ++i) {
    const double total = AmountOf(sample.Text(last, i), spelling);
    if (total == 0) continue;
    double sum = 0;
    for (size_t row = 0; row < last; ++row)
      sum += i < fields.width(row) ? AmountOf(sample.Text(row, i), spelling) : 0;
    ++amounts;
    sums += std::abs(sum - total) <= 1e-12 * std::abs(total) ? 1 : 0;
  }
  const bool gaps = sample.FilledFields(last) < fields.width(last);
  const std::string_view line = fields.Row(last).substr(0, fields.Row(last).find_first_of("\r\n"));
  const bool unique = head.text.find(line) == fields.Start(last);
  if (sums > 0 && sums == amounts && unique && (last > 1 || gaps)) {
    format.totals = line;
  } else {
    // A full row whose numbers are no sums is data: Total is also a firm's name.
    format.totals_doubted = sums > 0 || gaps;
  }
}

}  // namespace partload::format
