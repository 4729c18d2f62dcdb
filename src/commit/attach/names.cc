#include "commit/attach/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace partload::commit {
namespace {

constexpr uint64_t kEndings = 1000;
constexpr uint64_t kLeastStem = 1'000'000'000'000'000;

// Below 8 * 10^15, so that the number fits an Int64.
uint64_t Stem(const std::string& staged_name) {
  return kLeastStem +
         std::stoull(Fingerprint(staged_name).substr(0, 16), nullptr, 16) % (7 * kLeastStem);
}

const std::string& NameStart(const StagedPart& part) {
  return part.dates.empty() ? part.partition_id : part.dates;
}

}  // namespace

uint64_t FreshNumber(const StagedPart& part, uint64_t previous) {
  return Stem(part.name) * kEndings + (previous + 1 + RandomNumber() % (kEndings - 1)) % kEndings;
}

std::string AttachName(const StagedPart& part, uint64_t n) {
  return fmt::format("{}_{}_{}_0", NameStart(part), n, n);
}

std::string KeptName(const StagedPart& part) { return part.name + "-keep"; }

std::string QueryId(const StagedPart& part) { return part.name; }

std::string PartPlaces::Renamed() const {
  if (!named.empty()) return named;
  return attaching.empty() ? set_aside : attaching;
}

Listing::Listing(const std::vector<std::string>& names) : sorted_(names) {
  std::ranges::sort(sorted_);
  for (const std::string& name : names) {
    const std::vector<std::string> words = Split(name, '_');
    for (size_t i = 1; i + 2 < words.size(); ++i) {
      const uint64_t stem = ParseUnsigned(words[i]).value_or(0) / kEndings;
      if (stem >= kLeastStem && words[i] == words[i + 1]) by_stem_.emplace(stem, name);
    }
  }
}

std::vector<std::string> Listing::Renamed(const std::string& staged_name) const {
  std::vector<std::string> names;
  const auto [first, last] = by_stem_.equal_range(Stem(staged_name));
  for (auto it = first; it != last; ++it) names.push_back(it->second);
  return names;
}

PartPlaces Listing::Find(const StagedPart& part) const {
  PartPlaces found{std::ranges::binary_search(sorted_, part.name),
                   std::ranges::binary_search(sorted_, KeptName(part))};
  const std::string start = fmt::format("{}_{}", NameStart(part), Stem(part.name));
  for (const std::string& name : Renamed(part.name)) {
    if (name.starts_with(start)) {
      found.named = name;
    } else if (name.starts_with("attaching_" + start)) {
      found.attaching = name;
    } else if (Contains(name, "_attaching_" + start)) {
      continue;  // The server has set aside a part that it listed without files. This is empty.
    } else if (Contains(name, "_" + start)) {
      found.set_aside = name;
    }
  }
  return found;
}

}  // namespace partload::commit
