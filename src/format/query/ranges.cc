#include "format/query/ranges.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>

#include "base/text.h"
#include "types/type.h"

namespace partload::format {
namespace {

constexpr double kDaySeconds = 86400;

// Every slice carries the whole cut, so that a later run goes on with the same ranges.
struct RangeGrid {
  double least = 0;
  double step = 0;
  uint64_t count = 1;

  double Start(uint64_t range) const { return std::fma(step, static_cast<double>(range), least); }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RangeGrid, least, step, count)

uint64_t GuessRowBytes(const std::vector<types::Field>& columns) {
  constexpr int kVariableBytes = 40;
  uint64_t bytes = 0;
  for (const types::Field& column : columns) {
    const int size = types::ParseType(column.type).bare().size;
    bytes += size > 0 ? size : kVariableBytes;
  }
  return bytes;
}

}  // namespace

std::string AxisLiteral(Axis axis, double position) {
  if (axis == Axis::kFraction) return fmt::format("{}", position);
  if (axis == Axis::kInteger) return fmt::format("{:.0f}", std::floor(position));
  constexpr double kYear1 = -62135596800;
  constexpr double kEndOfYear9999 = 253402300799;
  const auto seconds =
      static_cast<time_t>(std::floor(std::clamp(position, kYear1, kEndOfYear9999)));
  if (axis == Axis::kClock) {
    const time_t size = std::abs(seconds);
    return fmt::format("'{}{:02}:{:02}:{:02}'", seconds < 0 ? "-" : "", size / 3600, size / 60 % 60,
                       size % 60);
  }
  tm at{};
  gmtime_r(&seconds, &at);
  const std::string day =
      fmt::format("{:04}-{:02}-{:02}", at.tm_year + 1900, at.tm_mon + 1, at.tm_mday);
  if (axis == Axis::kDay) return "'" + day + "'";
  return fmt::format("'{} {:02}:{:02}:{:02}'", day, at.tm_hour, at.tm_min, at.tm_sec);
}

ValueExtent ParseExtent(const std::vector<std::string>& row) {
  ValueExtent extent{.rows = ParseUnsigned(row.at(0)).value()};
  std::from_chars(row.at(1).data(), row[1].data() + row[1].size(), extent.least);
  std::from_chars(row.at(2).data(), row[2].data() + row[2].size(), extent.most);
  return extent;
}

std::vector<Slice> CutExtent(const RangeRequest& request, Axis axis, const ValueExtent& extent,
                             const std::vector<types::Field>& columns) {
  constexpr uint64_t kMostRanges = 10000;
  const uint64_t bytes = extent.rows * GuessRowBytes(columns);
  // Ranges differ in size, so a worker that is done early should find another.
  uint64_t count = std::max<uint64_t>(bytes / request.batch_bytes + 1, request.workers * 2ULL);
  count = std::min({count, kMostRanges, std::max<uint64_t>(extent.rows, 1)});
  double span = extent.most - extent.least;
  if (axis != Axis::kFraction) {
    const double unit = axis == Axis::kDay ? kDaySeconds : 1;
    span += unit;
    count = static_cast<uint64_t>(std::min(static_cast<double>(count), span / unit));
  }
  if (span <= 0 || count == 0) count = 1;
  const RangeGrid grid{extent.least, span / static_cast<double>(count), count};
  return RangesBehind({.input = request.done.input,
                       .bytes = bytes / count,
                       .detected = nlohmann::json(grid).dump()});
}

std::vector<Slice> RangesBehind(const Slice& done) {
  const RangeGrid grid = nlohmann::json::parse(done.detected);
  std::vector<Slice> slices;
  for (Slice slice = done; slice.end < grid.count;) {
    slice.begin = slice.end++;
    slice.last = slice.end == grid.count;
    slices.push_back(slice);
  }
  return slices;
}

std::string RangeCondition(const Slice& slice, const RangeColumn& column) {
  if (slice.detected.empty() || (slice.begin == 0 && slice.last)) return "";
  const RangeGrid grid = nlohmann::json::parse(slice.detected);
  std::string from = column.compare(false, grid.Start(slice.begin));
  if (slice.last) return from;
  const std::string below = column.compare(true, grid.Start(slice.end));
  return slice.begin == 0 ? fmt::format("({} OR {})", below, column.unordered)
                          : fmt::format("{} AND {}", from, below);
}

}  // namespace partload::format
