// SeaTunnel's operators and functions, each translated by what its Java code does.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "transform/value.h"

namespace partload::transform {

struct Function {
  // A letter for each argument: s a string, i an integer, n a number, t a date, time or timestamp,
  // a anything. Those after a | may be left out, and a * repeats the last.
  std::string signature;
  std::function<Value(Scope&, const Values&)> translate;
};

using Functions = std::map<std::string, Function>;

// A function that is one expression; see Scope::Make.
Function Simple(std::string signature, Type result, std::string pattern);

void AddTextFunctions(Functions& functions);
void AddNumberFunctions(Functions& functions);
void AddTimeFunctions(Functions& functions);

// Both throw kUsage, with the name, for what is unknown or has the wrong arguments.
Value CallFunction(Scope& scope, const std::string& name, const Values& arguments);
Value CallOperator(Scope& scope, const std::string& name, const Values& arguments);

// + - * / and %.
Value Arithmetic(Scope& scope, const std::string& name, const Value& left, const Value& right);
// A row's field, a map's value, or an array's element counted from 0.
Value Element(Scope& scope, const Value& container, const Value& key);
// Whether a value counts as true; never NULL.
Value Condition(Scope& scope, const Value& value);

}  // namespace partload::transform
