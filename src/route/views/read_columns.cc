#include "route/views/read_columns.h"

#include <algorithm>

#include "base/sql_lexer.h"
#include "model/definition.h"
#include "route/expression.h"

namespace partload::route {
namespace {

// `n.a` may be read as n.a, and as a of ARRAY JOIN n. Absent, it takes its lengths from `n.b`.
std::string StemOf(const std::string& name) { return name.substr(0, name.find('.')); }

bool IsAnyOf(const SqlToken& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.Is(word); });
}

// Whether the token stands for columns without naming them. A * does unless it multiplies.
bool IsWildcard(const std::vector<SqlToken>& tokens, size_t at) {
  if (IsAnyOf(tokens[at], {"COLUMNS", "NATURAL"})) return true;
  if (!tokens[at].Is("*")) return false;
  if (at == 0 || at + 1 == tokens.size()) return true;
  const SqlToken& before = tokens[at - 1];
  const SqlToken& after = tokens[at + 1];
  const bool ends_value = before.kind != SqlToken::Kind::kSymbol || IsAnyOf(before, {")", "]"});
  const bool starts_value = after.kind != SqlToken::Kind::kSymbol || IsAnyOf(after, {"(", "-"});
  return !ends_value || !starts_value || IsAnyOf(before, {"SELECT", "DISTINCT", "ALL", "BY"}) ||
         IsAnyOf(after, {"FROM", "EXCEPT", "APPLY", "REPLACE", "LIKE", "ILIKE"});
}

}  // namespace

void KeepReadColumns(const std::vector<std::string>& selects, Layout& layout) {
  std::vector<std::string> pending = selects;
  pending.push_back(layout.sharding_key);
  for (const Table* table : {&layout.target, &layout.local}) {
    for (const Constraint& constraint : Definition::Parse(table->create_query).constraints)
      pending.push_back(constraint.expression);
  }
  Names stems;
  const auto keep = [&](const std::string& name) {
    if (!stems.insert(StemOf(name)).second) return;
    for (const Table* table : {&layout.target, &layout.local}) {
      for (const ColumnDef& column : table->columns) {
        if (StemOf(column.name) == StemOf(name)) pending.push_back(column.default_expression);
      }
    }
  };
  // A table needs a column that is passed on, even for count().
  const auto first = std::ranges::find(layout.target.columns, "", &ColumnDef::default_kind);
  if (first == layout.target.columns.end()) return;
  keep(first->name);
  while (!pending.empty()) {
    const std::string sql = std::move(pending.back());
    pending.pop_back();
    const std::vector<SqlToken> tokens = TokenizeSql(sql);
    for (size_t at = 0; at < tokens.size(); ++at) {
      if (IsWildcard(tokens, at)) return;
      keep(tokens[at].Value());
    }
  }
  for (Table* table : {&layout.target, &layout.local}) {
    std::erase_if(table->columns,
                  [&](const ColumnDef& column) { return !stems.contains(StemOf(column.name)); });
  }
}

}  // namespace partload::route
