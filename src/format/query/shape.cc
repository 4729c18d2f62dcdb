#include "format/query/shape.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <span>
#include <string_view>

#include "base/sql_lexer.h"

namespace partload::format {
namespace {

using SqlTokens = std::span<const SqlToken>;

bool IsAnyOf(const SqlToken& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.Is(word); });
}

bool IsIdentifier(const SqlToken& token) {
  return token.kind == SqlToken::Kind::kQuotedName ||
         (token.kind == SqlToken::Kind::kWord &&
          std::isdigit(static_cast<unsigned char>(token.text[0])) == 0);
}

bool StartsClause(const SqlToken& token) {
  return IsAnyOf(token, {"WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "LIMIT",
                         "OFFSET", "FETCH", "SETTINGS", "UNION", "EXCEPT", "INTERSECT"});
}

// The query's text from the first token to the last.
std::string TextOfTokens(SqlTokens tokens) {
  if (tokens.empty()) return "";
  return {tokens.front().text.data(), tokens.back().text.data() + tokens.back().text.size()};
}

std::vector<SqlTokens> SplitTokens(SqlTokens tokens, std::string_view separator) {
  std::vector<SqlTokens> pieces;
  size_t start = 0;
  bool between = false;  // The next AND belongs to a BETWEEN.
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].depth != tokens[0].depth) continue;
    if (tokens[i].Is(separator) && !between) {
      pieces.push_back(tokens.subspan(start, i - start));
      start = i + 1;
    }
    between = tokens[i].Is("BETWEEN") || (between && !tokens[i].Is("AND"));
  }
  pieces.push_back(tokens.subspan(start));
  return pieces;
}

bool HasOutsideBrackets(SqlTokens tokens, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(tokens, [&](const SqlToken& token) {
    return token.depth == tokens[0].depth && IsAnyOf(token, words);
  });
}

// The SELECT in which a call stands.
class CallSite {
 public:
  // The call is tokens[name] to tokens[close].
  CallSite(SqlTokens tokens, size_t name, size_t close)
      : tokens_(tokens), name_(name), close_(close) {
    const int depth = tokens[name].depth;
    for (size_t i = name; i > 0 && tokens[i - 1].depth >= depth && !select_; --i) {
      if (tokens[i - 1].depth == depth && tokens[i - 1].Is("SELECT")) select_ = i - 1;
    }
    size_t at = close + 1;
    size_t end = at;
    while (end < tokens.size() && tokens[end].depth >= depth) ++end;
    if (at < end && tokens[at].Is("AS")) ++at;
    if (at < end && IsIdentifier(tokens[at]) && !StartsClause(tokens[at]))
      table_ = tokens[at++].Value();
    clauses_ = tokens.subspan(at, end - at);
  }

  void Describe(DatabaseCall& call) const {
    const bool only_table =
        select_ && tokens_[name_ - 1].Is("FROM") && (clauses_.empty() || StartsClause(clauses_[0]));
    const auto renames_all = [](const SqlToken& token) {
      return IsAnyOf(token, {"APPLY", "COLUMNS"});
    };
    if (!only_table || std::ranges::any_of(tokens_, renames_all)) return;
    const SqlTokens list = tokens_.subspan(*select_ + 1, name_ - *select_ - 2);
    if (list.empty()) return;
    std::vector<bool> copied(tokens_.size());
    for (const SqlTokens item : SplitTokens(list, ",")) {
      if (!item.empty() && AddItem(item, call))
        std::fill_n(copied.begin() + (item.data() - tokens_.data()), item.size(), true);
    }
    for (size_t i = 1; i < tokens_.size(); ++i) {
      if (copied[i] || (i >= name_ && i <= close_)) continue;
      if (tokens_[i - 1].Is("AS")) call.aliases.insert(tokens_[i].Value());
      if (IsIdentifier(tokens_[i])) call.used.insert(tokens_[i].Value());
      call.uses_all |=
          tokens_[i].Is("*") && IsAnyOf(tokens_[i - 1], {"(", ",", "."}) && tokens_[i].depth > 0;
    }
    AddComparisons(call);
    call.row_for_row = IsRowForRow(list);
  }

 private:
  // Takes a column's name, which may follow the table's, off the front.
  std::optional<std::string> TakeColumn(SqlTokens& tokens) const {
    if (tokens.size() > 2 && tokens[0].Value() == table_ && tokens[1].Is("."))
      tokens = tokens.subspan(2);
    if (tokens.empty() || !IsIdentifier(tokens[0])) return std::nullopt;
    std::string name = tokens[0].Value();
    tokens = tokens.subspan(1);
    return name;
  }

  // Returns whether the item only copies a column.
  bool AddItem(SqlTokens item, DatabaseCall& call) const {
    if (item[0].Is("*") || (item.size() > 2 && item[1].Is(".") && item[2].Is("*"))) {
      call.star = true;
      return false;
    }
    SqlTokens rest = item;
    const std::optional<std::string> column = TakeColumn(rest);
    const bool renamed = rest.size() == 2 && rest[0].Is("AS");
    if (column && (rest.empty() || renamed)) {
      const std::string name = item.back().Value();
      call.copies[name] = *column;
      if (name != *column) call.aliases.insert(name);
      return true;
    }
    call.aliases.insert(item.back().Value());  // An alias needs no AS.
    return false;
  }

  void AddComparisons(DatabaseCall& call) const {
    if (clauses_.size() < 2 || !clauses_[0].Is("WHERE")) return;
    const SqlTokens rest = clauses_.subspan(1);
    const auto end = std::ranges::find_if(rest, [&](const SqlToken& token) {
      return token.depth == clauses_[0].depth && StartsClause(token);
    });
    AddConditions({rest.begin(), end}, call);
  }

  void AddConditions(SqlTokens where, DatabaseCall& call) const {
    if (HasOutsideBrackets(where, {"OR", "?", "CASE", "AS", ","})) return;
    for (SqlTokens condition : SplitTokens(where, "AND")) {
      if (IsBracketed(condition)) {
        AddConditions(condition.subspan(1, condition.size() - 2), call);
      } else if (const auto column = TakeColumn(condition);
                 column && !call.aliases.contains(*column) && condition.size() > 1) {
        AddComparison(*column, condition, call.comparisons);
      }
    }
  }

  static bool IsBracketed(SqlTokens tokens) {
    return tokens.size() > 2 && tokens[0].Is("(") && !tokens[1].Is("SELECT") &&
           !tokens[1].Is("WITH") &&
           std::ranges::count(tokens, tokens[0].depth, &SqlToken::depth) == 2;
  }

  // `test` is what follows the column.
  static void AddComparison(const std::string& column, SqlTokens test,
                            std::vector<Comparison>& out) {
    using enum Comparison::Kind;
    const auto add = [&](Comparison::Kind kind, const std::vector<SqlTokens>& values) {
      Comparison comparison{column, kind};
      for (const SqlTokens value : values) {
        // In `a < 1 = 0`, the value is not `1 = 0`.
        if (value.empty() || HasOutsideBrackets(value, {"=", "<", ">", "!", "IS", "IN", "NOT",
                                                        "LIKE", "ILIKE", "BETWEEN", "REGEXP"})) {
          return;
        }
        comparison.values.push_back(TextOfTokens(value));
      }
      out.push_back(std::move(comparison));
    };
    const SqlTokens rest = test.subspan(1);
    if (test[0].Is("IS") && rest.back().Is("NULL")) {
      if (rest.size() == 1) add(kIsNull, {});
      if (rest.size() == 2 && rest[0].Is("NOT")) add(kIsNotNull, {});
    } else if (test[0].Is("IN") && IsBracketed(rest)) {
      add(kOneOf, SplitTokens(rest.subspan(1, rest.size() - 2), ","));
    } else if (test[0].Is("BETWEEN")) {
      const std::vector<SqlTokens> ends = SplitTokens(rest, "AND");
      if (ends.size() != 2 || HasOutsideBrackets(rest, {"=", "<", ">", "IS", "IN"})) return;
      add(kAtLeast, {ends[0]});
      add(kAtMost, {ends[1]});
    } else if (IsAnyOf(test[0], {"=", "<", ">"})) {
      add(test[0].Is("=")   ? kOneOf
          : test[0].Is("<") ? kAtMost
                            : kAtLeast,
          {rest.subspan(rest[0].Is("=") ? 1 : 0)});
    }
  }

  bool IsRowForRow(SqlTokens list) const {
    const auto sees_other_rows = [](const SqlToken& token) {
      return IsAnyOf(token, {"OVER", "rowNumberInAllBlocks", "rowNumberInBlock", "neighbor"});
    };
    const auto mixes_rows = [](const SqlToken& token) {
      return token.depth == 0 && (token.Is("FILL") || StartsClause(token)) &&
             !IsAnyOf(token, {"WHERE", "ORDER", "SETTINGS"});
    };
    return tokens_[name_].depth == 0 && !IsAnyOf(list[0], {"DISTINCT", "TOP"}) &&
           std::ranges::none_of(tokens_, sees_other_rows) &&
           std::ranges::none_of(tokens_.first(*select_), mixes_rows) &&
           std::ranges::none_of(clauses_, mixes_rows);
  }

  SqlTokens tokens_;
  size_t name_;
  size_t close_;
  std::optional<size_t> select_;
  std::string table_;  // The call's alias.
  SqlTokens clauses_;  // All that follows the call and its alias.
};

}  // namespace

std::optional<std::string> DatabaseCall::SourceOf(const std::string& name) const {
  if (!row_for_row) return std::nullopt;
  const auto copy = copies.find(name);
  if (copy == copies.end() && !star) return std::nullopt;
  const std::string& column = copy == copies.end() ? name : copy->second;
  return aliases.contains(column) ? std::nullopt : std::optional(column);
}

std::vector<std::string> DatabaseCall::OnlyCopiedTo(const std::string& column) const {
  if (!row_for_row || uses_all || used.contains(column) || aliases.contains(column)) return {};
  std::vector<std::string> names;
  if (star) names.push_back(column);
  for (const auto& [name, copied] : copies) {
    if (copied != column) continue;
    if (used.contains(name)) return {};
    names.push_back(name);
  }
  return names;
}

std::vector<DatabaseCall> FindDatabaseCalls(const std::string& query) {
  const std::vector<SqlToken> all = TokenizeSql(query);
  const SqlTokens tokens = all;
  std::vector<DatabaseCall> calls;
  for (size_t i = 1; i + 2 < tokens.size(); ++i) {
    const bool database = IsAnyOf(tokens[i], {"postgresql", "mysql"});
    const bool remote = IsAnyOf(tokens[i], {"remote", "remoteSecure"});
    if (!(database || remote) || !tokens[i + 1].Is("(")) continue;
    size_t close = i + 2;
    while (close < tokens.size() && tokens[close].depth > tokens[i].depth) ++close;
    if (close == tokens.size()) break;
    // What stands inside remote() runs on another server, and is that server's affair.
    if (database) {
      DatabaseCall call{.postgres = tokens[i].Is("postgresql"),
                        .begin = tokens[i].offset,
                        .end = tokens[close].offset + 1};
      for (const SqlTokens argument : SplitTokens(tokens.subspan(i + 2, close - i - 2), ","))
        call.arguments.push_back(TextOfTokens(argument));
      CallSite(tokens, i, close).Describe(call);
      calls.push_back(std::move(call));
    }
    i = close;
  }
  return calls;
}

}  // namespace partload::format
