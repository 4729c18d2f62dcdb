#include "model/manifest.h"

#include <fmt/core.h>

#include "base/text.h"

namespace partload {

RowCounts& RowCounts::operator+=(const RowCounts& other) {
  read += other.read;
  staged += other.staged;
  rejected += other.rejected;
  filtered += other.filtered;
  collapsed += other.collapsed;
  expired += other.expired;
  rounded_values += other.rounded_values;
  fed += other.fed;
  return *this;
}

std::string StagedName::ToString() const {
  return fmt::format("partload-{}-{}-{}-{}", job_id, batch, attempt, part);
}

std::optional<StagedName> StagedName::Parse(std::string_view name) {
  const std::vector<std::string> words = Split(name, '-');
  if (words.size() < 5 || words.size() > 6 || words[0] != "partload") return std::nullopt;
  const auto batch = ParseUnsigned(words[2]);
  const auto attempt = ParseUnsigned(words[3]);
  const auto part = ParseUnsigned(words[4]);
  if (!batch || !attempt || !part) return std::nullopt;
  return StagedName{words[1], *batch, *attempt, *part};
}

}  // namespace partload
