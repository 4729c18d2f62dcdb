#include "transform/expressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"

namespace partload::transform {
namespace {

bool CouldBeColumn(const SqlToken& token) {
  return token.kind == SqlToken::Kind::kQuotedName ||
         (token.kind == SqlToken::Kind::kWord &&
          std::isdigit(static_cast<unsigned char>(token.text[0])) == 0);
}

void AddMentions(const std::string& sql, std::vector<std::string>& names) {
  const std::vector<SqlToken> tokens = TokenizeSql(sql);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool called = i + 1 < tokens.size() && tokens[i + 1].Is("(");
    if (CouldBeColumn(tokens[i]) && !called && std::ranges::count(names, tokens[i].Value()) == 0)
      names.push_back(tokens[i].Value());
  }
}

// The line end closes a comment that the expression may end in.
std::string Enclosed(const std::string& sql) { return "(" + sql + "\n)"; }

}  // namespace

void CheckExpression(const std::string& sql) {
  const std::vector<SqlToken> tokens = TokenizeSql(sql);
  if (tokens.empty()) throw Error(ErrorKind::kUsage, "the expression is empty");
  int depth = 0;
  for (size_t i = 0; i < tokens.size() && depth >= 0; ++i) {
    const SqlToken& token = tokens[i];
    depth += token.Is("(") ? 1 : token.Is(")") ? -1 : 0;
    if (token.Is(";") || (token.Is(",") && token.depth == 0))
      throw Error(ErrorKind::kUsage, fmt::format("\"{}\" is not one expression", sql));
    const bool called = i + 1 < tokens.size() && tokens[i + 1].Is("(");
    if (called && (token.Is("arrayJoin") || token.Is("unnest") || token.Is("over"))) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("{} cannot be used: an expression sees one row, and gives one value",
                              token.text),
                  "use --query with file(), which takes a whole SELECT");
    }
  }
  if (depth != 0)
    throw Error(ErrorKind::kUsage, fmt::format("the brackets of \"{}\" do not match", sql));
}

std::vector<std::string> MentionedNames(const ReadOptions& options) {
  std::vector<std::string> names;
  for (const Computed& computed : options.computed) AddMentions(computed.expression, names);
  AddMentions(options.where, names);
  return names;
}

std::optional<std::string> BareName(const std::string& sql) {
  const std::vector<SqlToken> tokens = TokenizeSql(sql);
  if (tokens.size() != 1 || !CouldBeColumn(tokens[0])) return std::nullopt;
  return tokens[0].Value();
}

std::string FlagsOfExpressions(const ReadOptions& options) {
  if (options.where.empty()) return "--compute";
  return options.computed.empty() ? "--where" : "--compute or --where";
}

std::string ExpressionQuery(const std::string& from, const std::vector<std::string>& inputs,
                            const ReadOptions& options, const std::vector<std::string>& carried) {
  const std::vector<std::string> mentioned = MentionedNames(options);
  std::vector<std::string> aliases;
  std::vector<std::string> items;
  for (size_t i = 0; i < options.computed.size(); ++i) {
    const auto& [column, expression] = options.computed[i];
    items.push_back(fmt::format("{} AS __computed{}", Enclosed(expression), i));
    if (std::ranges::count(inputs, column) == 0 && std::ranges::count(mentioned, column) > 0)
      aliases.push_back(Enclosed(expression) + " AS " + SqlName(column));
  }
  items.insert(items.end(), carried.begin(), carried.end());
  return fmt::format("{}SELECT {} FROM {}{}",
                     aliases.empty() ? "" : "WITH " + Join(aliases, ", ") + " ", Join(items, ", "),
                     from, options.where.empty() ? "" : " WHERE " + Enclosed(options.where));
}

std::string EngineComplaint(const Error& error) {
  std::string text = error.message();
  if (const size_t at = text.find("Exception: "); at != std::string::npos) text.erase(0, at + 11);
  for (const char* tail :
       {": while executing", ": In scope", " In scope", " in scope", ". Expected one of"}) {
    text.resize(std::min(text.size(), text.find(tail)));
  }
  return text;
}

}  // namespace partload::transform
