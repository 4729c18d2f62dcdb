#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "transform/casts.h"
#include "transform/functions.h"
#include "types/type.h"

namespace partload::transform {
namespace {

Value DecimalArithmetic(Scope& scope, const std::string& name, const Value& left,
                        const Value& right) {
  const Values exact = {ToDecimal(scope, left), ToDecimal(scope, right)};
  const int wider = std::max(exact[0].scale, exact[1].scale);
  if (name == "*") {
    const int scale = std::min(exact[0].scale + exact[1].scale, 38);
    return scope.Make(Type::kDecimal, fmt::format("multiplyDecimal(#0, #1, {})", scale), exact,
                      scale);
  }
  if (name != "/") {
    return scope.Make(Type::kDecimal,
                      fmt::format("toDecimal256(#0, {0}) {1} toDecimal256(#1, {0})", wider, name),
                      exact, wider);
  }
  // A quotient has the larger scale of the decimal operands, and is rounded away from zero.
  const int scale = std::max(left.scale, right.scale);
  const Value cut =
      scope.Make(Type::kDecimal, fmt::format("divideDecimal(#0, #1, {})", scale), exact, scale);
  return scope.Make(Type::kDecimal,
                    fmt::format("if(#2 * #1 = #0, #2, #2 + toDecimal256('1e-{0}', {0}) * "
                                "if((#0 < 0) = (#1 < 0), 1, -1))",
                                scale),
                    {exact[0], exact[1], cut}, scale);
}

// Two-valued, as in SeaTunnel: a comparison with NULL is false, but NULL != 1 is true.
Value Compare(Scope& scope, const std::string& name, Value left, Value right) {
  const auto floating = [](const Value& v) {
    return v.type == Type::kFloat || v.type == Type::kDouble;
  };
  if (left.number() && right.number()) {
    if (floating(left) || floating(right)) {
      left = ToDouble(scope, left);
      right = ToDouble(scope, right);
    }
  } else if (left.type != right.type && left.type != Type::kAny && right.type != Type::kAny) {
    Reject(fmt::format("{} compares {} with {}; CAST one of them", name, Describe(left.type),
                       Describe(right.type)));
  }
  const std::string otherwise = name == "!=" ? "isNull(#0) != isNull(#1)" : "0";
  return scope.Make(Type::kBool, fmt::format("toBool(ifNull(#0 {} #1, {}))", name, otherwise),
                    {left, right});
}

Value Membership(Scope& scope, bool negated, const Values& arguments) {
  std::vector<std::string> tests;
  for (size_t i = 1; i < arguments.size(); ++i) {
    tests.push_back(Compare(scope, "=", arguments[0], arguments[i]).sql);
  }
  return scope.Make(
      Type::kBool,
      fmt::format("toBool(#0 IS NOT NULL AND {}({}))", negated ? "NOT " : "", Join(tests, " OR ")),
      {arguments[0]});
}

Value Choice(Scope& scope, const Values& arguments) {
  Values results;
  for (size_t i = 1; i < arguments.size(); i += 2) results.push_back(arguments[i]);
  results.push_back(arguments.back());
  Unify(scope, results, "CASE");
  std::string sql = "multiIf(";
  for (size_t i = 0; i + 1 < results.size(); ++i) {
    sql += Condition(scope, arguments[2 * i]).sql + ", " + results[i].sql + ", ";
  }
  Value result = scope.Make(results[0].type, sql + results.back().sql + ")", {}, results[0].scale);
  result.nested = results[0].nested;
  return result;
}

}  // namespace

Value Arithmetic(Scope& scope, const std::string& name, const Value& left, const Value& right) {
  for (const Value& value : {left, right}) {
    if (!value.number() && value.type != Type::kAny) {
      Reject(fmt::format("{} takes numbers, not {}", name, Describe(value.type)));
    }
  }
  if (left.type == Type::kAny || right.type == Type::kAny) return {.sql = "NULL"};
  const Type type = std::max(left.type, right.type);
  if (type == Type::kDecimal) return DecimalArithmetic(scope, name, left, right);
  if (type != Type::kInteger) {
    return scope.Make(Type::kDouble, "#0 " + name + " #1",
                      {ToDouble(scope, left), ToDouble(scope, right)});
  }
  const std::string pattern =
      name == "/" ? "intDiv(toInt128(#0), toInt128(#1))" : "toInt128(#0) " + name + " toInt128(#1)";
  return ToLong(scope, scope.Make(Type::kInteger, pattern, {left, right}), name);
}

Value Element(Scope& scope, const Value& container, const Value& key) {
  if (container.type == Type::kAny) return {.sql = "NULL"};
  if (container.type != Type::kNested) Reject(Describe(container.type) + " has no elements");
  const types::Type type = types::ParseType(container.nested);
  std::string pattern = "if(mapContains(#0, #1), #0[#1], NULL)";
  const types::Type* element = &type.children.back();
  if (type.kind == types::Kind::kArray) {
    pattern = "if(#1 >= 0 AND #1 < length(#0), #0[#1 + 1], NULL)";
  } else if (type.kind == types::Kind::kTuple) {
    const std::string& name = LiteralOf(key, "a row's field");
    const auto found = std::ranges::find(type.child_names, name);
    if (found == type.child_names.end()) {
      Reject("the row has no field " + name + Suggest(name, type.child_names));
    }
    pattern = "tupleElement(#0, #1)";
    element = &type.children[found - type.child_names.begin()];
  }
  return ValueOf(scope, scope.Make(Type::kAny, pattern, {container, key}).sql, element->name);
}

Value Condition(Scope& scope, const Value& value) {
  if (value.type != Type::kBool && value.type != Type::kAny) {
    Reject("a condition must be a boolean, not " + Describe(value.type));
  }
  return scope.Make(Type::kBool, "ifNull(#0, false)", {value});
}

Value CallOperator(Scope& scope, const std::string& name, const Values& arguments) {
  const Value& first = arguments.at(0);
  if (name == "CASE") return Choice(scope, arguments);
  if (name == "IN" || name == "NOT IN") return Membership(scope, name != "IN", arguments);
  if (name == "IS NULL") return scope.Make(Type::kBool, "toBool(isNull(#0))", {first});
  if (name == "NOT") return scope.Make(Type::kBool, "toBool(NOT #0)", {Condition(scope, first)});
  if (name == "NEGATE") {
    return first.type == Type::kFloat ? scope.Make(first.type, "-#0", {first})
                                      : Arithmetic(scope, "*", first, Integer(-1));
  }
  const Value& second = arguments.at(1);
  if (name == "[]") return Element(scope, first, second);
  if (name == "AND" || name == "OR") {
    return scope.Make(Type::kBool, "toBool(#0 " + name + " #1)",
                      {Condition(scope, first), Condition(scope, second)});
  }
  if (name.ends_with("LIKE")) {
    return scope.Make(Type::kBool, "toBool(ifNull(#0 " + name + " #1, 0))",
                      {ToText(scope, first), ToText(scope, second)});
  }
  if (Contains("+-*/%", name)) return Arithmetic(scope, name, first, second);
  return Compare(scope, name, first, second);
}

}  // namespace partload::transform
