#include "seatunnel/create_template.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "seatunnel/plugins.h"
#include "seatunnel/variables.h"

namespace partload::seatunnel {
namespace {

// It stands for ${rowtype_fields} until the template's own columns are known.
constexpr char kOtherFields[] = "__rowtype_fields";

std::string NameList(const std::vector<std::string>& names) {
  std::vector<std::string> quoted;
  quoted.reserve(names.size());
  for (const std::string& name : names) quoted.push_back(SqlName(name));
  return Join(quoted, ", ");
}

// What stands between the quotes, which a template writes itself.
std::string Unquoted(const std::string& quoted) { return quoted.substr(1, quoted.size() - 2); }

std::string DefaultTemplate(const Load& load, bool has_key) {
  return fmt::format(
      "CREATE TABLE IF NOT EXISTS `${{database}}`.`${{table}}` (${{rowtype_primary_key}}, "
      "${{rowtype_fields}}) ENGINE = {} ORDER BY {}{}",
      load.job.sink.upsert_key.empty() ? "MergeTree" : "ReplacingMergeTree",
      has_key ? "(${rowtype_primary_key})" : "tuple()",
      load.hints.comment.empty() ? "" : " COMMENT '${comment}'");
}

// A bare name in the list takes its field's type, and the fields that it does not name follow.
std::string FillColumnList(const std::string& list, const std::vector<ColumnDef>& fields) {
  std::vector<std::string> items = SplitSqlList(list);
  std::erase(items, "");
  std::set<std::string> named;
  for (std::string& item : items) {
    const std::vector<SqlToken> tokens = TokenizeSql(item);
    if (tokens.empty() || tokens[0].Is(kOtherFields)) continue;
    const std::string name = tokens[0].Value();
    named.insert(name);
    if (tokens.size() > 1) continue;
    const auto field = std::ranges::find(fields, name, &ColumnDef::name);
    if (field == fields.end())
      throw Error(ErrorKind::kUsage,
                  "the new table's column " + name + " is no field of the source");
    item = SqlName(name) + " " + field->type;
  }
  std::vector<std::string> filled;
  for (const std::string& item : items) {
    if (!Contains(item, kOtherFields)) {
      filled.push_back(item);
      continue;
    }
    for (const ColumnDef& field : fields) {
      if (!named.contains(field.name)) filled.push_back(SqlName(field.name) + " " + field.type);
    }
  }
  return Join(filled, ", ");
}

// The names from the template's ORDER BY, PRIMARY KEY and PARTITION BY, which cannot be Nullable.
void AddKeyColumns(const std::vector<SqlToken>& tokens, std::set<std::string>& names) {
  bool in_key = false;
  for (const SqlToken& token : tokens) {
    if (token.depth == 0 && (token.Is("BY") || token.Is("KEY"))) in_key = true;
    if (token.depth == 0 && (token.Is("SETTINGS") || token.Is("COMMENT"))) in_key = false;
    if (in_key && token.kind != SqlToken::Kind::kString) names.insert(token.Value());
  }
}

}  // namespace

bool IsTemplateVariable(std::string_view name) {
  return name == "database" || name == "table" || name == "comment" || name == "rowtype_fields" ||
         name == "rowtype_primary_key" || name == "rowtype_unique_key";
}

std::string FillTemplate(const Load& load, const std::string& table,
                         std::vector<ColumnDef> fields) {
  const std::vector<std::string>& upsert_key = load.job.sink.upsert_key;
  const std::vector<std::string>& key = upsert_key.empty() ? load.hints.primary_key : upsert_key;
  const std::string& given = load.setup.create_template;
  std::string sql =
      WithoutSemicolon(Interpolate(given.empty() ? DefaultTemplate(load, !key.empty()) : given,
                                   {{"database", Unquoted(SqlName(load.job.database))},
                                    {"table", Unquoted(SqlName(table))},
                                    {"comment", Unquoted(SqlString(load.hints.comment))},
                                    {"rowtype_fields", kOtherFields},
                                    {"rowtype_primary_key", NameList(key)},
                                    {"rowtype_unique_key", NameList(load.hints.unique_key)}}));

  const std::vector<SqlToken> tokens = TokenizeSql(sql);
  std::set<std::string> never_null(load.hints.never_null.begin(), load.hints.never_null.end());
  if (!Contains(sql, "allow_nullable_key")) AddKeyColumns(tokens, never_null);
  constexpr std::string_view kNullable = "Nullable(";
  for (ColumnDef& field : fields) {
    if (never_null.contains(field.name) && field.type.starts_with(kNullable))
      field.type = field.type.substr(kNullable.size(), field.type.size() - kNullable.size() - 1);
  }
  const auto open = std::ranges::find_if(tokens, [](const SqlToken& token) {
    return token.Is("(") || token.Is("ENGINE") || token.Is("AS");
  });
  const auto close = std::find_if(
      open, tokens.end(), [](const SqlToken& token) { return token.depth == 0 && token.Is(")"); });
  if (close == tokens.end() || !open->Is("(")) return sql;
  const size_t start = open->offset + 1;
  const size_t size = close->offset - start;
  return sql.replace(start, size, FillColumnList(sql.substr(start, size), fields));
}

}  // namespace partload::seatunnel
