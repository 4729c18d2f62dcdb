// Java's patterns, for the engine. Each throws kUsage for what the engine would read differently.
#pragma once

#include <string>
#include <string_view>

namespace partload::transform {

// A regular expression with SeaTunnel's flags (i, c, n, m), for RE2.
std::string TranslateRegex(std::string_view pattern, std::string_view flags);
// Matcher.replaceAll's replacement, with $1, for replaceRegexpAll.
std::string TranslateReplacement(std::string_view replacement);
// A DateTimeFormatter pattern, in Joda's syntax.
std::string TranslateDatePattern(std::string_view pattern);

}  // namespace partload::transform
