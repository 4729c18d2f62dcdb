#include "base/units.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace partload {
namespace {

std::optional<uint64_t> ParseQuantity(std::string_view text,
                                      const std::map<std::string, double>& units) {
  double value = 0;
  const char* last = text.data() + text.size();
  const auto [end, code] = std::from_chars(text.data(), last, value, std::chars_format::fixed);
  if (code != std::errc()) return std::nullopt;
  const auto unit = units.find(Lower(Trim({end, last})));
  if (unit == units.end()) return std::nullopt;
  value *= unit->second;
  if (!(value >= 0 && value < 1e18)) return std::nullopt;
  return static_cast<uint64_t>(value);
}

}  // namespace

uint64_t ParseSize(std::string_view text) {
  std::map<std::string, double> units = {{"", 1}, {"b", 1}};
  double binary = 1;
  double decimal = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    units[prefix] = units[prefix + "ib"] = binary *= 1024;
    units[prefix + "b"] = decimal *= 1000;
  }
  if (const auto bytes = ParseQuantity(text, units)) return *bytes;
  throw Error(ErrorKind::kUsage, fmt::format("\"{}\" is not a size", text),
              "write it like 512MiB or 2GiB");
}

Duration ParseDuration(std::string_view text) {
  const auto ms = ParseQuantity(
      text, {{"ms", 1}, {"", 1e3}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}});
  if (ms) return Duration(*ms);
  throw Error(ErrorKind::kUsage, fmt::format("\"{}\" is not a duration", text),
              "write it like 500ms, 30s or 5m");
}

std::string FormatSize(uint64_t bytes) {
  if (bytes < kKiB) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

std::string FormatCount(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string FormatCount(uint64_t count, std::string_view noun) {
  const char* plural = noun.ends_with("ch") ? "es" : "s";
  return fmt::format("{} {}{}", FormatCount(count), noun, count == 1 ? "" : plural);
}

std::string FormatDuration(Duration duration) {
  const int64_t seconds = duration.count() / 1000;
  if (seconds < 60) return fmt::format("{:.1f}s", static_cast<double>(duration.count()) / 1000);
  if (seconds < 3600) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
  return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
}

Duration Since(SteadyClock::time_point start) {
  return std::chrono::duration_cast<Duration>(SteadyClock::now() - start);
}

}  // namespace partload
