#include "route/state_versions.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/sql_lexer.h"
#include "base/text.h"

namespace partload::route {
namespace {

// The functions, with any combinators, that have a version 1 in the engine.
constexpr std::string_view kVersionedFamilies[] = {"sumMap", "minMap", "maxMap", "groupBitmap"};

// The positions of the first token inside each AggregateFunction(...).
std::vector<size_t> StateTypesIn(const std::vector<SqlToken>& tokens) {
  std::vector<size_t> found;
  for (size_t at = 0; at + 2 < tokens.size(); ++at) {
    if (tokens[at].text == "AggregateFunction" && tokens[at + 1].Is("(")) found.push_back(at + 2);
  }
  return found;
}

}  // namespace

std::string PinStateVersions(std::string_view sql) {
  const std::vector<SqlToken> tokens = TokenizeSql(sql);
  std::string pinned(sql);
  size_t added = 0;
  for (const size_t at : StateTypesIn(tokens)) {
    if (ParseUnsigned(tokens[at].text)) continue;
    constexpr std::string_view kVersion = "0, ";
    pinned.insert(tokens[at].offset + added, kVersion);
    added += kVersion.size();
  }
  return pinned;
}

bool HasLaterStateForm(std::string_view type) {
  const std::vector<SqlToken> tokens = TokenizeSql(type);
  return std::ranges::any_of(StateTypesIn(tokens), [&](size_t at) {
    return ParseUnsigned(tokens[at].text).value_or(0) != 0;
  });
}

bool IsVersioned(std::string_view function) {
  return std::ranges::any_of(kVersionedFamilies,
                             [&](std::string_view family) { return function.starts_with(family); });
}

std::string UnknownStateIn(std::string_view type) {
  const std::vector<SqlToken> tokens = TokenizeSql(type);
  for (const size_t at : StateTypesIn(tokens)) {
    const uint64_t version = ParseUnsigned(tokens[at].text).value_or(0);
    if (version == 0) continue;
    const std::string_view function = tokens.at(at + 2).text;
    if (version > 1 || !IsVersioned(function)) {
      return fmt::format("version {} of {}", version, function);
    }
  }
  return "";
}

}  // namespace partload::route
