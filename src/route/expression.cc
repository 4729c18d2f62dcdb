#include "route/expression.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "model/copies.h"
#include "types/block.h"

namespace partload::route {
namespace {

// These read the server's dictionaries, tables, models or configuration.
constexpr std::string_view kServerPrefixes[] = {
    "dictget",  "dicthas",    "dictisin",         "joinget",   "regionto",         "regionin",
    "regionhi", "catboost",   "modelevaluate",    "getmacro",  "getserver",        "getsetting",
    "getmerge", "filesystem", "hascolumnintable", "lemmatize", "generateserialid", "getclienthttp"};

// These would describe the loader and not the server.
constexpr std::string_view kServerFunctions[] = {"hostname",
                                                 "fqdn",
                                                 "fullhostname",
                                                 "displayname",
                                                 "serveruuid",
                                                 "version",
                                                 "revision",
                                                 "buildid",
                                                 "uptime",
                                                 "tcpport",
                                                 "shardnum",
                                                 "shardcount",
                                                 "currentuser",
                                                 "user",
                                                 "authenticateduser",
                                                 "currentroles",
                                                 "enabledroles",
                                                 "defaultroles",
                                                 "currentprofiles",
                                                 "enabledprofiles",
                                                 "queryid",
                                                 "query_id",
                                                 "initialqueryid",
                                                 "initial_query_id",
                                                 "defaultprofiles",
                                                 "file",
                                                 "synonyms",
                                                 "currentdatabase",
                                                 "connectionid",
                                                 "getoskernelversion"};

// The functions that keys are usually derived with. Conversions and hashes are found by name.
constexpr std::string_view kRepeatableFunctions[] = {"cast",
                                                     "if",
                                                     "ifnull",
                                                     "coalesce",
                                                     "intdiv",
                                                     "modulo",
                                                     "lower",
                                                     "upper",
                                                     "substring",
                                                     "concat",
                                                     "length",
                                                     "abs",
                                                     "fromunixtimestamp",
                                                     "fromunixtimestamp64milli",
                                                     "defaultvalueoftypename"};

bool IsRepeatableFunction(std::string_view function) {
  const bool conversion =
      function.size() > 2 && function.starts_with("to") && function[2] >= 'A' && function[2] <= 'Z';
  return conversion || Contains(function, "Hash") ||
         std::ranges::count(kRepeatableFunctions, Lower(function)) > 0;
}

bool IsServerFunction(std::string_view function) {
  const std::string name = Lower(function);
  return std::ranges::count(kServerFunctions, name) > 0 ||
         std::ranges::any_of(kServerPrefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool IsIdentifier(const SqlToken& token) {
  return token.kind == SqlToken::Kind::kWord || token.kind == SqlToken::Kind::kQuotedName;
}

}  // namespace

const ColumnDef* FindColumn(const Table& table, std::string_view name) {
  const auto found = std::ranges::find(table.columns, name, &ColumnDef::name);
  return found == table.columns.end() ? nullptr : &*found;
}

bool IsMask(std::string_view field, const Table& table) {
  return field.starts_with(types::kDefaultMaskPrefix) && FindColumn(table, field) == nullptr;
}

bool TakesField(const Table& table, const std::string& field) {
  return table.HasColumn(field) ||
         (IsMask(field, table) && table.HasColumn(field.substr(types::kDefaultMaskPrefix.size())));
}

Names ColumnsIn(std::string_view expression, const Table& table) {
  Names names;
  const std::vector<SqlToken> tokens = TokenizeSql(expression);
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (!IsIdentifier(tokens[at])) continue;
    // a.b is a column of that name, or a part of column a; so is `a.b`.
    std::string path = tokens[at].Value();
    for (; at + 2 < tokens.size() && tokens[at + 1].Is(".") && IsIdentifier(tokens[at + 2]);
         at += 2) {
      path += "." + tokens[at + 2].Value();
    }
    for (const ColumnDef& column : table.columns) {
      if (path == column.name || path.starts_with(column.name + ".")) names.insert(column.name);
    }
  }
  return names;
}

std::string ServerOnlyIn(std::string_view expression) {
  const std::vector<SqlToken> tokens = TokenizeSql(expression);
  for (size_t at = 0; at + 2 < tokens.size(); ++at) {
    const SqlToken& word = tokens[at];
    if (word.kind != SqlToken::Kind::kWord) continue;
    if (tokens[at + 1].Is("(") && IsServerFunction(word.text)) {
      const SqlToken& first = tokens[at + 2];
      if (first.Value().starts_with(kCopiesDatabase)) continue;
      return fmt::format("{}({})", word.text,
                         first.kind == SqlToken::Kind::kString ? first.text : "");
    }
    // The server writes the name of a table with its database.
    const size_t name = tokens[at + 1].Is("(") ? at + 2 : at + 1;
    if ((word.Is("FROM") || word.Is("IN")) && name + 2 < tokens.size() &&
        IsIdentifier(tokens[name]) && tokens[name + 1].Is(".") && IsIdentifier(tokens[name + 2]) &&
        !ParseUnsigned(tokens[name].text) && tokens[name].text != kCopiesDatabase) {
      return fmt::format("the table {}.{}", tokens[name].Value(), tokens[name + 2].Value());
    }
  }
  return "";
}

bool IsRepeatable(std::string_view expression) {
  const std::vector<SqlToken> tokens = TokenizeSql(expression);
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (!IsIdentifier(tokens[at])) continue;
    const bool call = at + 1 < tokens.size() && tokens[at + 1].Is("(");
    // CURRENT_TIMESTAMP and its kin need no brackets.
    if (call ? !IsRepeatableFunction(tokens[at].text)
             : Lower(tokens[at].text).starts_with("current")) {
      return false;
    }
  }
  return true;
}

std::string Converted(const ColumnDef& column, const std::string& type) {
  std::string name = "__source." + SqlName(column.name);
  if (column.type == type) return name;
  std::string value = fmt::format("CAST({}, {})", name, SqlString(type));
  if (Contains(type, "Float32") && Contains(column.type, "Float64")) return value;
  const std::string message =
      fmt::format("a value of column {} does not fit the local table's {}", column.name, type);
  // The text catches a sign that wraps there and back; equal texts would be too much to ask of
  // types that are written differently.
  const bool integers = Contains(type, "Int") && Contains(column.type, "Int");
  const std::string back =
      integers ? value : fmt::format("CAST({}, {})", value, SqlString(column.type));
  return fmt::format("if(throwIf(ifNull(toString({}) != toString({}), 0), {}), {}, {})", back, name,
                     SqlString(message), value, value);
}

std::string NameList(const std::vector<std::string>& names) {
  std::vector<std::string> quoted;
  quoted.reserve(names.size());
  for (const std::string& name : names) quoted.push_back(SqlName(name));
  return Join(quoted, ", ");
}

}  // namespace partload::route
