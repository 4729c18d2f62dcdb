#include "format/typed/conversion.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "types/names.h"

namespace partload::format {
namespace {

using types::Kind;
using types::Type;

bool HoldsDates(const Type& type) {
  return type.kind == Kind::kDate32 || type.kind == Kind::kDateTime64 ||
         std::ranges::any_of(type.children, HoldsDates);
}

bool IsComposite(const Type& type) {
  return type.kind == Kind::kArray || type.kind == Kind::kMap || type.kind == Kind::kTuple;
}

bool IsVariable(const Type& type) {
  return type.kind == Kind::kVariant || type.kind == Kind::kDynamic;
}

std::string ZeroOf(const Type& type) {
  return fmt::format("defaultValueOfTypeName({})", SqlString(type.name));
}

// The name of `type` without LowCardinality. Nothing if it holds a type whose size in a Native
// block only the engine knows, so that StringParser could not step over it.
std::optional<std::string> PlainName(const Type& type) {
  if (IsVariable(type) || type.kind == Kind::kJson || type.kind == Kind::kOther) return {};
  if (type.kind == Kind::kLowCardinality) return PlainName(type.children[0]);
  std::vector<std::string> children;
  for (const Type& child : type.children) {
    const std::optional<std::string> name = PlainName(child);
    if (!name) return {};
    children.push_back(*name);
  }
  return children.empty() ? type.name : types::NameWithChildren(type, children);
}

// Conversion::unparsed_type of a tuple or map, given that of each of its children. A child that
// only the engine can hold stays in the type that `given` has for it, and is cast after parsing.
std::string UnparsedTypeOf(const Type& type, const std::vector<const Type*>& given,
                           std::vector<std::string> children) {
  if (std::ranges::all_of(children, &std::string::empty)) return "";
  for (size_t i = 0; i < children.size(); ++i) {
    if (!children[i].empty()) continue;
    std::optional<std::string> plain = PlainName(type.children[i]);
    if (!plain && given[i] != nullptr) plain = PlainName(*given[i]);
    if (!plain) {
      throw Error(ErrorKind::kCheck,
                  fmt::format("strings cannot be parsed beside the {} in {}", type.children[i].name,
                              type.name),
                  "convert the strings in a --query");
    }
    children[i] = *plain;
  }
  return types::NameWithChildren(type, children);
}

class Converter {
 public:
  explicit Converter(const ConversionRules& rules) : rules_(rules) {}

  Conversion Any(const std::string& x, const Type& from, const Type& to) {
    if (from.name == to.name && !(rules_.raw_dates && HoldsDates(from))) return {x, ""};
    const bool takes_null = to.nullable() || IsVariable(to);
    const bool empties = to.kind == Kind::kArray || to.kind == Kind::kMap || to.kind == Kind::kJson;
    if (from.bare().name == "Nothing") return {ZeroOf(to), takes_null || empties ? "" : "1"};
    if (IsVariable(from) && !IsVariable(to)) {
      return Any(fmt::format("if(isNull({0}), NULL, toString({0}))", x),
                 types::ParseType("Nullable(String)"), to);
    }
    const std::string inner = from.nullable() ? fmt::format("assumeNotNull({})", x) : x;
    Conversion result = NotNull(inner, from.bare(), to.bare());
    if (to.nullable() && !result.unparsed_type.empty()) {
      result.unparsed_type = fmt::format("Nullable({})", result.unparsed_type);
    }
    if (!from.nullable()) return result;
    if (!result.rounded.empty())
      result.rounded = fmt::format("if(isNull({}), 0, {})", x, result.rounded);
    if (!takes_null) {
      result.bad = Either(fmt::format("isNull({})", x), result.bad);
      return result;
    }
    if (!result.bad.empty()) result.bad = fmt::format("(isNotNull({}) AND {})", x, result.bad);
    result.value =
        result.value == inner ? x : fmt::format("if(isNull({}), NULL, {})", x, result.value);
    return result;
  }

 private:
  Conversion NotNull(const std::string& x, const Type& from, const Type& to) {
    if (from.name == to.name && !(rules_.raw_dates && HoldsDates(from))) return {x, ""};
    if (to.kind == Kind::kJson) return ToJson(x, from, to);
    if (IsVariable(to)) return Settle(x, from, rules_);
    if (from.kind == Kind::kJson && to.kind == Kind::kString) {
      return {fmt::format("toJSONString({})", x), ""};
    }
    if (IsComposite(from) && to.kind == Kind::kString) {
      const Conversion settled = Settle(x, from, rules_);
      return {fmt::format("toString({})", settled.value), settled.bad};
    }
    if (from.kind == Kind::kString && IsComposite(to)) return {x, "", "String"};
    if (!IsComposite(from) && !IsComposite(to)) return ConvertScalar(x, from, to, rules_);

    if (from.kind == Kind::kTuple && to.kind == Kind::kTuple) return Tuple(x, from, to);
    if (from.kind == Kind::kArray && to.kind == Kind::kArray) {
      return Array(x, from.children[0], to.children[0]);
    }
    const std::optional<Type> from_entry = EntryOf(from);
    const std::optional<Type> to_entry = EntryOf(to);
    if (!from_entry || !to_entry) RefuseConversion(from, to);
    const std::string entries = CastTo(x, fmt::format("Array({})", from_entry->name));
    Conversion result = Array(entries, *from_entry, *to_entry);
    if (to.kind == Kind::kMap && !result.unparsed_type.empty()) {
      const Type entry = types::ParseType(result.unparsed_type).children[0];
      result.unparsed_type =
          types::NameWithChildren(to, {entry.children[0].name, entry.children[1].name});
    }
    const std::string& type = result.unparsed_type.empty() ? to.name : result.unparsed_type;
    result.value = result.value == entries && from.kind == to.kind ? x : CastTo(result.value, type);
    return result;
  }

  // Tuple(K, V), for a map or an array of pairs.
  static std::optional<Type> EntryOf(const Type& type) {
    if (type.kind != Kind::kMap && type.kind != Kind::kArray) return std::nullopt;
    const Type& pair = type.kind == Kind::kMap ? type : type.children[0];
    if (pair.children.size() != 2 || (&pair != &type && pair.kind != Kind::kTuple)) {
      return std::nullopt;
    }
    return types::ParseType(
        fmt::format("Tuple({}, {})", pair.children[0].name, pair.children[1].name));
  }

  Conversion Array(const std::string& x, const Type& from, const Type& to) {
    if (from.name == "Nothing") return {x, ""};
    const std::string item = fmt::format("__item{}", ++lambdas_);
    const Conversion each = Any(item, from, to);
    Conversion result{x, ""};
    if (each.value != item) {
      result.value = fmt::format("arrayMap({} -> {}, {})", item, each.value, x);
    }
    if (!each.bad.empty()) result.bad = fmt::format("arrayExists({} -> {}, {})", item, each.bad, x);
    if (!each.rounded.empty())
      result.rounded = fmt::format("arraySum({} -> {}, {})", item, each.rounded, x);
    if (!each.unparsed_type.empty()) result.unparsed_type = "Array(" + each.unparsed_type + ")";
    return result;
  }

  // For each element of `to`, the element of `from` that fills it.
  std::vector<std::optional<size_t>> PairElements(const Type& from, const Type& to) const {
    std::vector<std::optional<size_t>> sources(to.children.size());
    if (from.child_names.empty() || to.child_names.empty()) {
      if (from.children.size() != to.children.size()) RefuseConversion(from, to);
      for (size_t i = 0; i < sources.size(); ++i) sources[i] = i;
      return sources;
    }
    const std::vector<std::optional<size_t>> targets =
        types::NameMatcher(to.child_names).FindEach(from.child_names);
    for (size_t i = 0; i < targets.size(); ++i) {
      if (targets[i]) {
        sources[*targets[i]] = i;
      } else if (!rules_.skip_unknown) {
        throw Error(ErrorKind::kCheck,
                    fmt::format("{} has no element {}{}", to.name, from.child_names[i],
                                Suggest(from.child_names[i], to.child_names)),
                    "--skip-unknown-columns leaves it out");
      }
    }
    return sources;
  }

  Conversion Tuple(const std::string& x, const Type& from, const Type& to) {
    const std::vector<std::optional<size_t>> sources = PairElements(from, to);
    bool same = from.children.size() == to.children.size() && from.child_names == to.child_names;
    std::vector<std::string> values;
    std::vector<std::string> unparsed(sources.size());
    std::vector<const Type*> given(sources.size());
    std::string bad;
    std::string rounded;
    for (size_t i = 0; i < sources.size(); ++i) {
      if (!sources[i]) {
        values.push_back(ZeroOf(to.children[i]));
        continue;
      }
      const std::string element = fmt::format("tupleElement({}, {})", x, *sources[i] + 1);
      const Conversion each = Any(element, from.children[*sources[i]], to.children[i]);
      same = same && each.value == element;
      values.push_back(each.value);
      given[i] = &from.children[*sources[i]];
      unparsed[i] = each.unparsed_type;
      bad = Either(bad, each.bad);
      rounded = Plus(rounded, each.rounded);
    }
    const std::string type = UnparsedTypeOf(to, given, std::move(unparsed));
    const std::string tuple = fmt::format("tuple({})", Join(values, ", "));
    return {same ? x : CastTo(tuple, type.empty() ? to.name : type), bad, type, rounded};
  }

  // JSON is checked as text, because the engine would wrap the values of its typed paths.
  Conversion ToJson(const std::string& x, const Type& from, const Type& to) {
    if (from.kind == Kind::kString) return {x, "", "String"};
    if (from.kind != Kind::kJson && !IsComposite(from)) RefuseConversion(from, to);
    const Conversion settled = Settle(x, from, rules_);
    return {fmt::format("toJSONString({})", settled.value), settled.bad, "String"};
  }

  const ConversionRules& rules_;
  int lambdas_ = 0;
};

}  // namespace

Conversion Convert(const std::string& x, const Type& from, const Type& to,
                   const ConversionRules& rules) {
  return Converter(rules).Any(x, from, to);
}

Conversion Settle(const std::string& x, const Type& type, const ConversionRules& rules) {
  if (!rules.raw_dates || !HoldsDates(type)) return {x, ""};
  return Convert(x, type, type, rules);
}

std::string Either(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return a + b;
  return fmt::format("({} OR {})", a, b);
}

std::string Plus(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return a + b;
  return fmt::format("({} + {})", a, b);
}

std::string CastTo(const std::string& x, const std::string& type) {
  return fmt::format("CAST({}, {})", x, SqlString(type));
}

void RefuseConversion(const Type& from, const Type& to) {
  throw Error(ErrorKind::kCheck, fmt::format("{} does not convert to {}", from.name, to.name),
              "change the column's type, or convert the values in a --query");
}

}  // namespace partload::format
