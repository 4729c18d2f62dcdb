#include "seatunnel/zones.h"

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <vector>

#include "base/text.h"

namespace partload::seatunnel {

std::string ReadZone(Section& options, std::string_view key, const std::string& name) {
  std::string zone = name;
  const size_t sign = name.find_first_of("+-");
  const std::string prefix = name.substr(0, sign);
  if (sign != std::string::npos && (prefix.empty() || prefix == "GMT" || prefix == "UTC")) {
    const std::vector<std::string> numbers = Split(name.substr(sign + 1) + ":0", ':');
    const uint64_t hours = ParseUnsigned(numbers[0]).value_or(99);
    const uint64_t minutes = ParseUnsigned(numbers[1]).value_or(99);
    zone = hours + minutes == 0
               ? "UTC"
               : fmt::format("Fixed/UTC{}{:02}:{:02}:00", name[sign], hours, minutes);
  }
  cctz::time_zone loaded;
  if (Contains(zone, ".") || zone.starts_with('/') || !cctz::load_time_zone(zone, &loaded))
    options.Reject(key, "there is no time zone " + name, "write it like Asia/Shanghai or GMT+8");
  return zone;
}

}  // namespace partload::seatunnel
