#include "types/names.h"

#include <algorithm>

#include "base/text.h"
#include "types/dialects.h"
#include "types/value.h"

namespace partload::types {
namespace {

enum NameDistance { kExactName, kTrimmedName, kAnyCaseName, kLooseName };

// Names that match at `distance` have the same key.
std::string NameKey(int distance, std::string_view name) {
  if (distance >= kTrimmedName) name = TrimBlanks(name);
  std::string key = distance >= kAnyCaseName ? Lower(name) : std::string(name);
  if (distance == kLooseName) {
    std::ranges::replace_if(key, [](char c) { return c == ' ' || c == '-' || c == '\n'; }, '_');
  }
  return key;
}

}  // namespace

NameMatcher::NameMatcher(const std::vector<std::string>& known) : count_(known.size()) {
  for (int distance = 0; distance < kDistances; ++distance) {
    for (size_t i = 0; i < known.size(); ++i) {
      // A known name with blanks around it is no rival to the same name without them.
      by_key_[distance].emplace(distance == kTrimmedName ? known[i] : NameKey(distance, known[i]),
                                i);
    }
  }
}

std::optional<size_t> NameMatcher::FindAt(int distance, std::string_view name,
                                          const std::vector<bool>& taken) const {
  std::optional<size_t> found;
  const auto [begin, end] = by_key_[distance].equal_range(NameKey(distance, name));
  for (auto entry = begin; entry != end; ++entry) {
    if (!taken.empty() && taken[entry->second]) continue;
    if (found) return std::nullopt;
    found = entry->second;
  }
  return found;
}

std::optional<size_t> NameMatcher::Find(std::string_view name) const {
  for (int distance = 0; distance < kDistances; ++distance) {
    if (const std::optional<size_t> found = FindAt(distance, name, {})) return found;
  }
  return std::nullopt;
}

std::vector<std::optional<size_t>> NameMatcher::FindEach(
    const std::vector<std::string>& names) const {
  std::vector<std::optional<size_t>> matches(names.size());
  std::vector<bool> taken(count_);
  for (int distance = 0; distance < kDistances; ++distance) {
    for (size_t i = 0; i < names.size(); ++i) {
      std::optional<size_t>& match = matches[i];
      if (!match) match = FindAt(distance, names[i], taken);
      if (match) taken[*match] = true;
    }
  }
  return matches;
}

bool NamesMatch(std::string_view a, std::string_view b) {
  return NameKey(kLooseName, a) == NameKey(kLooseName, b);
}

bool IsIndexName(std::string_view name) {
  return std::ranges::any_of(kIndexPrefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

}  // namespace partload::types
