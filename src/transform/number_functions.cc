#include <fmt/core.h>

#include <cstdlib>

#include "base/text.h"
#include "transform/casts.h"
#include "transform/functions.h"

namespace partload::transform {
namespace {

// A function of doubles. `invalid` is where SeaTunnel stops the job.
Function OfDoubles(const std::string& name, size_t count, const std::string& pattern,
                   const std::string& invalid = "") {
  return {std::string(count, 'n'), [=](Scope& scope, const Values& a) {
            Values doubles;
            for (const Value& value : a) doubles.push_back(ToDouble(scope, value));
            Value result = scope.Make(Type::kDouble, pattern, doubles);
            if (invalid.empty()) return result;
            return scope.Unless(result, scope.Make(Type::kBool, invalid, doubles),
                                name + ": an argument is out of range");
          }};
}

// Java rounds the decimal that a double prints as, and halves away from zero: 2.675 gives 2.68.
// ClickHouse does both only for decimals.
Function Rounding(const std::string& function) {
  return {"n|i", [=](Scope& scope, const Values& a) {
            const std::string digits = a.size() > 1 ? LiteralOf(a[1], "the number of digits") : "0";
            const int64_t places = std::strtoll(digits.c_str(), nullptr, 10);
            if (places < -30 || places > 30) Reject("the number of digits is from -30 to 30");
            const int scale = std::max(static_cast<int>(places), 0);
            Value rounded =
                scope.Make(Type::kDecimal,
                           fmt::format("toDecimal256({}(#0, {}), {})", function, places, scale),
                           {ToDecimal(scope, a[0])}, scale);
            if (a[0].type == Type::kDecimal) return rounded;
            if (a[0].type == Type::kInteger) return ToLong(scope, rounded, function);
            return scope.Make(a[0].type,
                              fmt::format("if(abs(#0) < 1e40, toFloat{}(toString(#1)), #0)",
                                          a[0].type == Type::kFloat ? 32 : 64),
                              {a[0], rounded});
          }};
}

// The result has the divisor's type.
Value Mod(Scope& scope, const Values& a) {
  const Values exact = {ToDecimal(scope, a[0]), ToDecimal(scope, a[1])};
  Value rest = Arithmetic(scope, "%", exact[0], exact[1]);
  if (a[1].type == Type::kDecimal) return rest;
  if (a[1].type == Type::kInteger) return scope.Make(Type::kInteger, "toInt64(#0)", {rest});
  return ToDouble(scope, rest);
}

Value Random(Scope& scope, const Values& a) {
  if (!a.empty()) Reject("RAND with a seed is not supported");
  return scope.Make(Type::kDouble, "randCanonical(#0)",
                    {Text(scope.Make(Type::kInteger, "0").sql)});
}

}  // namespace

void AddNumberFunctions(Functions& functions) {
  for (const char* name : {"ACOS", "ASIN", "ATAN", "COS", "COSH", "SIN", "SINH", "TAN", "SQRT"}) {
    functions[name] = OfDoubles(name, 1, Lower(name) + "(#0)");
  }
  // The engine's exp, log and tanh are fast approximations; these spellings reach libm.
  const std::string ln = "log2(#0) * 0.6931471805599453";
  functions["EXP"] = OfDoubles(
      "EXP", 1,
      "if(abs(#0) < 1, cosh(#0) + sinh(#0), pow(cosh(abs(#0)) + sinh(abs(#0)), sign(#0)))");
  functions["TANH"] =
      OfDoubles("TANH", 1, "if(abs(#0) > 20, toFloat64(sign(#0)), sinh(#0) / cosh(#0))");
  functions["LN"] = OfDoubles("LN", 1, ln, "#0 <= 0");
  functions["LOG10"] = OfDoubles("LOG10", 1, "log10(#0)", "#0 <= 0");
  functions["LOG"] =
      OfDoubles("LOG", 2, "if(#0 = 10, log10(#1), log2(#1) / log2(#0))", "#0 <= 0 OR #1 <= 0");
  functions["COT"] = OfDoubles("COT", 1, "1 / tan(#0)", "tan(#0) = 0");
  functions["ATAN2"] = OfDoubles("ATAN2", 2, "atan2(#0, #1)");
  functions["POWER"] = OfDoubles("POWER", 2, "pow(#0, #1)");
  functions["RADIANS"] = OfDoubles("RADIANS", 1, "radians(#0)");
  functions["PI"] = Simple("", Type::kDouble, "pi()");
  functions["SIGN"] = Simple("n", Type::kInteger, "sign(#0)");
  functions["ABS"] = {"n", [](Scope& scope, const Values& a) {
                        return scope.Make(a[0].type, "abs(#0)", a, a[0].scale);
                      }};
  functions["MOD"] = {"nn", Mod};
  functions["RAND"] = functions["RANDOM"] = {"|n", Random};
  functions["ROUND"] = Rounding("round");
  functions["FLOOR"] = Rounding("floor");
  functions["CEIL"] = functions["CEILING"] = Rounding("ceil");
  functions["TRUNC"] = functions["TRUNCATE"] = Rounding("trunc");
}

}  // namespace partload::transform
