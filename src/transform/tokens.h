// The tokens of SeaTunnel's SQL. Unlike ClickHouse's, its strings have no backslash escapes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace partload::transform {

struct Token {
  enum class Kind { kWord, kQuotedName, kNumber, kString, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  std::string text;  // Without quotes.
  size_t begin = 0;
  size_t end = 0;
};

// The last one is a kEnd. Throws kUsage.
std::vector<Token> Tokenize(std::string_view sql);

std::string Upper(std::string_view text);

}  // namespace partload::transform
