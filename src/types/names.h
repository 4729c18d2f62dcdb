// Which column, or which element of a tuple, a name in an input means. Every format asks here.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace partload::types {

// Finds names as people write them. An exact match wins. Next comes one that differs in the blanks
// around it, then in letter case too, and last one with a space or a dash for an underscore.
class NameMatcher {
 public:
  explicit NameMatcher(const std::vector<std::string>& known);

  // An index of `known`. Nothing if there is no such name, or if several are equally near.
  std::optional<size_t> Find(std::string_view name) const;
  // The same for each of `names`, but no index is given twice: the nearer name gets it.
  std::vector<std::optional<size_t>> FindEach(const std::vector<std::string>& names) const;

 private:
  static constexpr int kDistances = 4;

  // `taken` has a flag for each known name, or is empty.
  std::optional<size_t> FindAt(int distance, std::string_view name,
                               const std::vector<bool>& taken) const;

  size_t count_;
  std::array<std::unordered_multimap<std::string, size_t>, kDistances> by_key_;
};

// Whether a NameMatcher can take the one for the other.
bool NamesMatch(std::string_view a, std::string_view b);

// Whether it is what a dataframe calls an index that has no name of its own.
bool IsIndexName(std::string_view name);

}  // namespace partload::types
