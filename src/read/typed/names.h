#pragma once

#include <optional>
#include <string>
#include <vector>

namespace partload::read {

// For each of `names`, the index of the one in `known` that it means. Exact matches go first, then
// those that differ in letter case or in the spaces around them. None is used twice.
std::vector<std::optional<size_t>> MatchNames(const std::vector<std::string>& names,
                                              const std::vector<std::string>& known);

}  // namespace partload::read
