#include "base/sql_lexer.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace partload {
namespace {

bool IsWordByte(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }

size_t EndOfQuoted(std::string_view sql, size_t begin) {
  const char quote = sql[begin];
  for (size_t at = begin + 1; at < sql.size(); ++at) {
    const bool doubled = sql[at] == quote && at + 1 < sql.size() && sql[at + 1] == quote;
    if (sql[at] == '\\' || doubled) {
      ++at;
    } else if (sql[at] == quote) {
      return at + 1;
    }
  }
  throw Error(ErrorKind::kUsage, fmt::format("the {} at offset {} is never closed", quote, begin));
}

size_t After(std::string_view sql, std::string_view end, size_t from) {
  const size_t at = sql.find(end, from);
  return at == std::string_view::npos ? sql.size() : at + end.size();
}

}  // namespace

bool SqlToken::Is(std::string_view word) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && EqualsIgnoringCase(text, word);
}

std::string SqlToken::Value() const {
  if (kind == Kind::kWord || kind == Kind::kSymbol) return std::string(text);
  constexpr std::string_view kEscapes = "0abfnrtv";
  constexpr std::string_view kMeanings("\0\a\b\f\n\r\t\v", kEscapes.size());
  std::string value;
  for (size_t at = 1; at + 1 < text.size(); ++at) {
    char c = text[at];
    if (c == text[0]) {
      ++at;
    } else if (c == '\\') {
      c = text[++at];
      if (const size_t known = kEscapes.find(c); known != std::string_view::npos) {
        c = kMeanings[known];
      } else if (c == 'x' && at + 3 < text.size()) {
        unsigned char byte = 0;
        std::from_chars(&text[at + 1], &text[at + 3], byte, 16);
        c = static_cast<char>(byte);
        at += 2;
      }
    }
    value += c;
  }
  return value;
}

std::vector<SqlToken> TokenizeSql(std::string_view sql) {
  std::vector<SqlToken> tokens;
  int depth = 0;
  for (size_t at = 0, end = 0; at < sql.size(); at = end) {
    const char c = sql[at];
    end = at + 1;
    if (std::isspace(static_cast<unsigned char>(c)) != 0) continue;
    if (const std::string_view two = sql.substr(at, 2); two == "--" || two == "/*") {
      end = After(sql, two == "--" ? "\n" : "*/", at + 2);
      continue;
    }
    SqlToken::Kind kind = SqlToken::Kind::kSymbol;
    if (c == '\'' || c == '`' || c == '"') {
      kind = c == '\'' ? SqlToken::Kind::kString : SqlToken::Kind::kQuotedName;
      end = EndOfQuoted(sql, at);
    } else if (IsWordByte(c)) {
      kind = SqlToken::Kind::kWord;
      while (end < sql.size() && IsWordByte(sql[end])) ++end;
    }
    if (c == ')' || c == ']') --depth;
    tokens.push_back({kind, sql.substr(at, end - at), at, depth});
    if (c == '(' || c == '[') ++depth;
  }
  return tokens;
}

std::vector<std::string> SplitSqlList(std::string_view sql) {
  std::vector<std::string> pieces;
  if (Trim(sql).empty()) return pieces;
  size_t begin = 0;
  for (const SqlToken& token : TokenizeSql(sql)) {
    if (token.depth != 0 || !token.Is(",")) continue;
    pieces.emplace_back(Trim(sql.substr(begin, token.offset - begin)));
    begin = token.offset + 1;
  }
  pieces.emplace_back(Trim(sql.substr(begin)));
  return pieces;
}

}  // namespace partload
