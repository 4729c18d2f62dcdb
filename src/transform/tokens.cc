#include "transform/tokens.h"

#include "base/error.h"

namespace partload::transform {
namespace {

bool IsDigitAt(std::string_view sql, size_t at) {
  return at < sql.size() && sql[at] >= '0' && sql[at] <= '9';
}

bool IsLetter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0;
}

size_t NumberEnd(std::string_view sql, size_t at) {
  while (IsDigitAt(sql, at)) ++at;
  if (at < sql.size() && sql[at] == '.') ++at;
  while (IsDigitAt(sql, at)) ++at;
  if (at + 1 < sql.size() && (sql[at] == 'e' || sql[at] == 'E')) {
    const size_t digits = at + (sql[at + 1] == '-' || sql[at + 1] == '+' ? 2 : 1);
    if (IsDigitAt(sql, digits)) at = digits;
    while (IsDigitAt(sql, at)) ++at;
  }
  return at;
}

Token QuotedToken(std::string_view sql, size_t begin) {
  const char quote = sql[begin];
  Token token = {quote == '\'' ? Token::Kind::kString : Token::Kind::kQuotedName, "", begin};
  for (size_t at = begin + 1; at < sql.size(); ++at) {
    const bool at_quote = sql[at] == quote;
    if (at_quote) ++at;
    if (at_quote && (at == sql.size() || sql[at] != quote)) {
      token.end = at;
      return token;
    }
    token.text += sql[at];
  }
  throw Error(ErrorKind::kUsage, std::string("a ") + quote + " is never closed");
}

Token TokenAt(std::string_view sql, size_t begin) {
  const char c = sql[begin];
  if (c == '\'' || c == '"' || c == '`') return QuotedToken(sql, begin);
  Token::Kind kind = Token::Kind::kSymbol;
  size_t end = begin + 1;
  if (IsDigitAt(sql, begin) || (c == '.' && IsDigitAt(sql, end))) {
    kind = Token::Kind::kNumber;
    end = NumberEnd(sql, begin);
  } else if (IsLetter(c)) {
    kind = Token::Kind::kWord;
    while (end < sql.size() && (IsLetter(sql[end]) || IsDigitAt(sql, end) || sql[end] == '$'))
      ++end;
  } else if (const std::string_view two = sql.substr(begin, 2);
             two == "<=" || two == ">=" || two == "<>" || two == "!=" || two == "||") {
    ++end;
  }
  return {kind, std::string(sql.substr(begin, end - begin)), begin, end};
}

}  // namespace

std::vector<Token> Tokenize(std::string_view sql) {
  std::vector<Token> tokens;
  size_t at = 0;
  while ((at = sql.find_first_not_of(" \t\r\n", at)) != std::string_view::npos) {
    if (sql.substr(at, 2) == "--") {
      at = sql.find('\n', at);
    } else if (sql.substr(at, 2) == "/*") {
      at = sql.find("*/", at + 2);
      if (at == std::string_view::npos) throw Error(ErrorKind::kUsage, "a /* is never closed");
      at += 2;
    } else {
      tokens.push_back(TokenAt(sql, at));
      at = tokens.back().end;
    }
  }
  tokens.push_back({Token::Kind::kEnd, "", sql.size(), sql.size()});
  return tokens;
}

std::string Upper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) {
    if (c >= 'a' && c <= 'z') c -= 'a' - 'A';
  }
  return upper;
}

}  // namespace partload::transform
