#include "sandbox/local.h"

#include <algorithm>
#include <optional>
#include <span>

#include "base/error.h"
#include "base/sql_lexer.h"
#include "engine/engine.h"

namespace partload::sandbox {
namespace {

// Where the statement needs a FROM INFILE clause, if it waits for data on standard input.
std::optional<size_t> PlaceForInfile(std::span<const SqlToken> statement) {
  const auto has = [&](std::string_view word) {
    return std::ranges::any_of(statement, [&](const SqlToken& token) { return token.Is(word); });
  };
  if (statement.size() < 5 || !statement[0].Is("INSERT") || has("INFILE") ||
      !statement[statement.size() - 2].Is("FORMAT") || (has("SELECT") && !has("input"))) {
    return std::nullopt;
  }
  for (size_t i = 3; i < statement.size(); ++i) {
    const SqlToken& token = statement[i];
    if (token.depth > 0 || statement[i - 1].Is(".")) continue;
    if (token.Is("SETTINGS") || token.Is("WITH") || token.Is("SELECT") || token.Is("FORMAT")) {
      return token.offset;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string NameStandardInput(const std::string& sql) {
  std::vector<SqlToken> tokens;
  try {
    tokens = TokenizeSql(sql);
  } catch (const Error&) {
    return sql;  // Inline data need not be SQL, and the engine reports real syntax errors better.
  }
  std::string out;
  size_t copied = 0;
  for (auto begin = tokens.begin(); begin != tokens.end();) {
    const auto end = std::find_if(begin, tokens.end(), [](const SqlToken& t) { return t.Is(";"); });
    if (const std::optional<size_t> place = PlaceForInfile({begin, end})) {
      out += sql.substr(copied, *place - copied) + " FROM INFILE '/dev/stdin' ";
      copied = *place;
    }
    begin = end == tokens.end() ? end : end + 1;
  }
  return out + sql.substr(copied);
}

std::string RunClickHouseLocal(std::vector<std::string> arguments) {
  constexpr std::string_view kJoined = "--query=";
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].starts_with(kJoined)) {
      arguments[i] = std::string(kJoined) + NameStandardInput(arguments[i].substr(kJoined.size()));
    } else if (i > 0 && (arguments[i - 1] == "-q" || arguments[i - 1] == "--query")) {
      arguments[i] = NameStandardInput(arguments[i]);
    }
  }
  return engine::RunLocal(arguments);
}

}  // namespace partload::sandbox
