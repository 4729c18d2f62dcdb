// Ranges of a column's values, for --split-by.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "format/query/engine_input.h"
#include "types/block.h"

namespace partload::format {

// What a column's values are ordered as. A position on an axis is the number itself, or seconds:
// since 1970 for a day or a time, since midnight for a clock.
enum class Axis { kNone, kInteger, kFraction, kDay, kLocalTime, kInstant, kClock };

// The position as a literal that ClickHouse, PostgreSQL and MySQL all read, rounded down to what
// the axis can hold. An instant is in UTC, and does not say so.
std::string AxisLiteral(Axis axis, double position);

// How a source is asked for ranges of one column.
struct RangeColumn {
  Axis axis = Axis::kNone;
  std::string position;   // SQL for a row's position; NULL if it has no finite one.
  std::string unordered;  // SQL for whether a row is neither below a position nor at or above it.
  // SQL for whether a row is below a position, or else whether it is at or above it.
  std::function<std::string(bool below, double position)> compare;
};

struct ValueExtent {
  uint64_t rows = 0;
  double least = 0;
  double most = 0;
};

// From the text of count(*), min() and max(), of which the last two may be empty.
ValueExtent ParseExtent(const std::vector<std::string>& row);

// Cuts the extent evenly, into ranges of about a batch of rows that have these columns.
std::vector<Slice> CutExtent(const RangeRequest& request, Axis axis, const ValueExtent& extent,
                             const std::vector<types::Field>& columns);
// The ranges that follow one of CutExtent()'s.
std::vector<Slice> RangesBehind(const Slice& done);

// The condition for the rows of one of those slices; empty for all rows. Every row meets exactly
// one slice's: the first and the last range have no outer end, and NULL goes with the first.
std::string RangeCondition(const Slice& slice, const RangeColumn& column);

}  // namespace partload::format
