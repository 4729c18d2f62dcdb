// Splits ClickHouse SQL into tokens, so that clauses can be found without being understood.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace partload {

struct SqlToken {
  enum class Kind { kWord, kQuotedName, kString, kSymbol };  // A number is words and symbols.

  Kind kind;
  std::string_view text;  // Points into the SQL; quotes included.
  size_t offset;
  int depth;  // Brackets around it. A bracket has the depth of what is outside it.

  // Whether it is this bare word, in any letter case, or this symbol.
  bool Is(std::string_view word) const;
  // The text without quotes and escapes.
  std::string Value() const;
};

// Drops white space and comments. Throws kUsage on an unclosed quote.
std::vector<SqlToken> TokenizeSql(std::string_view sql);

// Splits at the commas that are outside all brackets and quotes, and trims the pieces.
std::vector<std::string> SplitSqlList(std::string_view sql);

}  // namespace partload
