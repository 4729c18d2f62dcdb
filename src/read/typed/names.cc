#include "read/typed/names.h"

#include "base/text.h"

namespace partload::read {

std::vector<std::optional<size_t>> MatchNames(const std::vector<std::string>& names,
                                              const std::vector<std::string>& known) {
  std::vector<std::optional<size_t>> matches(names.size());
  std::vector<bool> taken(known.size());
  for (const bool exact : {true, false}) {
    for (size_t i = 0; i < names.size(); ++i) {
      for (size_t k = 0; k < known.size() && !matches[i]; ++k) {
        if (taken[k]) continue;
        if (exact ? names[i] == known[k] : EqualsIgnoringCase(Trim(names[i]), known[k])) {
          matches[i] = k;
          taken[k] = true;
        }
      }
    }
  }
  return matches;
}

}  // namespace partload::read
