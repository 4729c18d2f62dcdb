// Sizes, counts and durations as people write them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace partload {

using Duration = std::chrono::milliseconds;
using SteadyClock = std::chrono::steady_clock;

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kGiB = 1024 * kMiB;

// Both throw kUsage. "512MiB" and "512M" are binary, "512MB" is decimal, a bare number is bytes.
uint64_t ParseSize(std::string_view text);
// "500ms", "30s", "5m", "2h"; a bare number is seconds.
Duration ParseDuration(std::string_view text);

std::string FormatSize(uint64_t bytes);                          // 4.1 GiB
std::string FormatCount(uint64_t count);                         // 160,204,118
std::string FormatCount(uint64_t count, std::string_view noun);  // 1 row, 2,000 rows
std::string FormatDuration(Duration duration);                   // 0.4s, 2m18s

Duration Since(SteadyClock::time_point start);

}  // namespace partload
