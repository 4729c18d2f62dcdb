#include "transform/functions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "transform/casts.h"

namespace partload::transform {
namespace {

Value Coalesce(Scope& scope, Values values) {
  Unify(scope, values, "COALESCE");
  std::vector<std::string> names;
  for (const Value& value : values) names.push_back(value.sql);
  Value result = values[0];
  result.sql = scope.Make(result.type, "coalesce(" + Join(names, ", ") + ")").sql;
  result.literal.reset();
  return result;
}

Value NullIf(Scope& scope, const Values& a) {
  Value result = a[0];
  result.sql = scope.Make(a[0].type, "if(#0, NULL, #1)", {CallOperator(scope, "=", a), a[0]}).sql;
  result.literal.reset();
  return result;
}

Value Choose(Scope& scope, const Values& a) { return CallOperator(scope, "CASE", a); }

Functions AllFunctions() {
  Functions functions = {
      {"COALESCE", {"a*", Coalesce}},
      {"IFNULL", {"aa", Coalesce}},
      {"NULLIF", {"aa", NullIf}},
      {"IF", {"aaa", Choose}},
      // Equal calls would be computed once, so each gets an argument of its own.
      {"UUID",
       {"",
        [](Scope& scope, const Values&) {
          const Value tag = Text(scope.Make(Type::kInteger, "0").sql);
          return scope.Make(Type::kString, "toString(generateUUIDv4(#0))", {tag});
        }}},
  };
  AddTextFunctions(functions);
  AddNumberFunctions(functions);
  AddTimeFunctions(functions);
  return functions;
}

// Returns the argument as the letter asks for it. A NULL gets the type that is wanted.
Value Accept(Scope& scope, const Value& value, char letter, const std::string& what) {
  const auto require = [&](bool holds, const char* wanted, Type type, const char* null) {
    if (value.type == Type::kAny) return scope.Make(type, "CAST(#0, #1)", {value, Text(null)});
    if (!holds) Reject(fmt::format("{} must be {}, not {}", what, wanted, Describe(value.type)));
    return value;
  };
  switch (letter) {
    case 's':
      return require(value.type == Type::kString, "a string", Type::kString, "Nullable(String)");
    case 'n':
      return require(value.number(), "a number", Type::kDouble, "Nullable(Float64)");
    case 'i': {
      Value number = require(value.number(), "a number", Type::kInteger, "Nullable(Int64)");
      if (number.literal && number.type == Type::kInteger) return number;
      return scope.Make(Type::kInteger, "toInt64(#0)", {number});
    }
    case 't':
      return require(value.temporal(), "a date, a time or a timestamp", Type::kTimestamp,
                     "Nullable(DateTime64(6, 'UTC'))");
    default:
      return value;
  }
}

}  // namespace

Function Simple(std::string signature, Type result, std::string pattern) {
  return {std::move(signature), [result, pattern = std::move(pattern)](Scope& s, const Values& a) {
            return s.Make(result, pattern, a);
          }};
}

Value CallFunction(Scope& scope, const std::string& name, const Values& arguments) {
  static const Functions kFunctions = AllFunctions();
  const auto found = kFunctions.find(name);
  if (found == kFunctions.end()) {
    std::vector<std::string> names;
    for (const auto& entry : kFunctions) names.push_back(entry.first);
    Reject("the function " + name + " is not supported" + Suggest(name, names));
  }
  std::string letters = found->second.signature;
  const bool repeats = std::erase(letters, '*') > 0;
  const size_t least = std::min(letters.find('|'), letters.size());
  std::erase(letters, '|');
  if (arguments.size() < least || (!repeats && arguments.size() > letters.size())) {
    Reject(fmt::format("{} does not take {} arguments", name, arguments.size()));
  }
  Values accepted;
  for (size_t i = 0; i < arguments.size(); ++i) {
    accepted.push_back(Accept(scope, arguments[i], letters[std::min(i, letters.size() - 1)],
                              fmt::format("argument {} of {}", i + 1, name)));
  }
  return found->second.translate(scope, accepted);
}

}  // namespace partload::transform
