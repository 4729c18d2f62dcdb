#include "format/query/database.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "format/typed/varint.h"

namespace partload::format {
namespace {

constexpr size_t kTableArgument = 2;

}  // namespace

DatabaseLink::DatabaseLink(const DatabaseCall& call, CheckedSelect& select)
    : call_(call), select_(select) {
  if (call.arguments.size() < 5) {
    throw Error(ErrorKind::kUsage,
                fmt::format("{}() takes an address, a database, a table, a user and a password",
                            call.postgres ? "postgresql" : "mysql"));
  }
  const std::string& text = call.arguments[kTableArgument];
  const std::vector<SqlToken> tokens = TokenizeSql(text);
  if (tokens.size() > 2 && tokens[0].Is("query") && tokens[1].Is("(")) {
    query_ = Evaluate(text.substr(tokens[1].offset));
  } else if (tokens.size() > 2 && tokens[0].Is("(") &&
             (tokens[1].Is("SELECT") || tokens[1].Is("WITH"))) {
    query_ = text.substr(1, text.size() - 2);
  } else {
    table_ = Argument(kTableArgument);
  }
  query_.erase(query_.find_last_not_of("; \t\r\n") + 1);
}

std::string DatabaseLink::Evaluate(const std::string& expression) const {
  return TextRows(select_.connection(), "SELECT " + expression).at(0).at(0);
}

std::string DatabaseLink::Argument(size_t index) const {
  if (index >= call_.arguments.size()) return "";
  const std::vector<SqlToken> tokens = TokenizeSql(call_.arguments[index]);
  if (tokens.empty() || (tokens.size() > 1 && tokens[0].Is("SETTINGS"))) return "";
  return tokens.size() == 1 ? tokens[0].Value() : Evaluate(call_.arguments[index]);
}

std::string DatabaseLink::Function(const std::string& sql) const {
  std::vector<std::string> arguments = call_.arguments;
  arguments[kTableArgument] = fmt::format("query({})", SqlString(sql));
  return fmt::format("{}({})", call_.postgres ? "postgresql" : "mysql", Join(arguments, ", "));
}

std::vector<types::Field> DatabaseLink::Describe(const std::string& sql) const {
  return select_.Describe(Function(sql));
}

std::vector<std::vector<std::string>> DatabaseLink::Ask(const std::string& sql) const {
  return TextRows(select_.connection(), "SELECT * FROM " + Function(sql));
}

Axis AxisOf(const types::Type& type) {
  switch (type.kind) {
    case types::Kind::kInt:
    case types::Kind::kUInt:
      return Axis::kInteger;
    case types::Kind::kFloat:
    case types::Kind::kDecimal:
      return Axis::kFraction;
    case types::Kind::kDate:
    case types::Kind::kDate32:
      return Axis::kDay;
    case types::Kind::kDateTime:
    case types::Kind::kDateTime64:
      return Axis::kLocalTime;
    case types::Kind::kTime:
    case types::Kind::kTime64:
      return Axis::kClock;
    default:
      return Axis::kNone;
  }
}

std::vector<std::vector<std::string>> TextRows(engine::Connection& connection,
                                               const std::string& sql) {
  const std::string result = connection.Query(
      fmt::format("SELECT array(* APPLY (x -> ifNull(toString(x), ''))) FROM ({})", sql),
      "RowBinary");
  std::vector<std::vector<std::string>> rows;
  for (std::string_view rest = result; !rest.empty();) {
    for (std::string& value : rows.emplace_back(TakeVarint(rest))) value = TakeNativeString(rest);
  }
  return rows;
}

std::string QuotedWith(char quote, const std::string& name) {
  std::string quoted(1, quote);
  for (const char c : name) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

}  // namespace partload::format
