#include "precheck/ttl.h"

#include <fmt/chrono.h>

#include <ctime>

namespace partload::precheck {

std::optional<Check> CheckExpiry(int64_t first_expiry) {
  if (first_expiry == 0 || first_expiry > std::time(nullptr)) return std::nullopt;
  return Check{"ttl", Check::Level::kWarn,
               fmt::format("some rows are already past the table's TTL, the oldest since "
                           "{:%Y-%m-%d}, so the server will delete them",
                           fmt::gmtime(static_cast<std::time_t>(first_expiry))),
               "to keep them, lengthen the TTL before you load them"};
}

}  // namespace partload::precheck
