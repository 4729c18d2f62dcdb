#include "transform/value.h"

#include <fmt/core.h>

#include <array>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "types/type.h"

namespace partload::transform {

Value Scope::Make(Type type, std::string_view pattern, const Values& arguments, int scale) {
  std::string sql;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '#' && !arguments.empty()) {
      sql += arguments.at(pattern.at(++i) - '0').sql;
    } else {
      sql += pattern[i];
    }
  }
  std::string name = prefix_ + std::to_string(definitions_.size());
  definitions_.push_back(sql + " AS " + name);
  return {.sql = std::move(name), .type = type, .scale = scale};
}

Value Scope::Unless(const Value& value, const Value& condition, std::string_view message) {
  if (lenient_) return Make(value.type, "if(#1, NULL, #0)", {value, condition}, value.scale);
  // Without materialize(), constants fold: the check goes missing, or fails in a branch not taken.
  return Make(value.type, "if(throwIf(materialize(ifNull(#1, 0)), #2), NULL, materialize(#0))",
              {value, condition, Text(message)}, value.scale);
}

std::string Scope::With() const {
  return definitions_.empty() ? "" : "WITH " + Join(definitions_, ", ") + " ";
}

Value Text(std::string_view text) {
  return {.sql = SqlString(text), .type = Type::kString, .literal = std::string(text)};
}

Value Integer(int64_t number) {
  return {.sql = fmt::format("toInt64({})", number),
          .type = Type::kInteger,
          .literal = std::to_string(number)};
}

Value ValueOf(Scope& scope, const std::string& sql, const std::string& type) {
  Value value = {.sql = sql};
  if (type.empty()) return value;
  const types::Type parsed = types::ParseType(type);
  const types::Type& bare = parsed.bare();
  const auto as = [&](Type result) { return Value{sql, result, bare.scale}; };
  switch (bare.kind) {
    case types::Kind::kInt:
    case types::Kind::kUInt:
      return as(Type::kInteger);
    case types::Kind::kFloat:
      return as(bare.size == 8 ? Type::kDouble : Type::kFloat);
    case types::Kind::kBool:
      return as(Type::kBool);
    case types::Kind::kDecimal:
      return as(Type::kDecimal);
    case types::Kind::kString:
      return as(Type::kString);
    case types::Kind::kDate:
    case types::Kind::kDate32:
      return scope.Make(Type::kDate, "toDate32(#0)", {value});
    case types::Kind::kDateTime:
    case types::Kind::kDateTime64:
      return scope.Make(Type::kTimestamp, "toDateTime64(toString(#0), 6, 'UTC')", {value});
    case types::Kind::kTime:
    case types::Kind::kTime64:
      return scope.Make(Type::kTime, "toDateTime64('1970-01-01 ' || toString(#0), 6, 'UTC')",
                        {value});
    case types::Kind::kArray:
    case types::Kind::kMap:
    case types::Kind::kTuple:
      return {.sql = sql, .type = Type::kNested, .nested = bare.name};
    default:
      return scope.Make(Type::kString, "toString(#0)", {value});
  }
}

std::string Describe(Type type) {
  constexpr std::array kNames = {"NULL",
                                 "a boolean",
                                 "an integer",
                                 "a float",
                                 "a double",
                                 "a decimal",
                                 "a string",
                                 "a date",
                                 "a time",
                                 "a timestamp",
                                 "an array, map or row"};
  return kNames.at(static_cast<size_t>(type));
}

void Reject(const std::string& message) { throw Error(ErrorKind::kUsage, message); }

const std::string& LiteralOf(const Value& value, std::string_view what) {
  if (!value.literal) Reject(fmt::format("{} must be written in the query, not computed", what));
  return *value.literal;
}

}  // namespace partload::transform
