#include "read/typed/conversion.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "read/typed/names.h"

namespace partload::read {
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

// A type that takes any literal meant for `type` without changing it.
std::string RoomyLiteralType(const Type& outer) {
  const Type& type = outer.bare();
  std::vector<std::string> children;
  children.reserve(type.children.size());
  for (const Type& child : type.children) children.push_back(RoomyLiteralType(child));
  switch (type.kind) {
    case Kind::kArray:
      return fmt::format("Array({})", children[0]);
    case Kind::kTuple:
      return fmt::format("Tuple({})", Join(children, ", "));
    case Kind::kInt:
    case Kind::kUInt:
    case Kind::kDecimal:
      return "Nullable(Decimal(76, 36))";
    case Kind::kFloat:
      return "Nullable(Float64)";
    case Kind::kBool:
      return "Nullable(Bool)";
    default:
      return "Nullable(String)";
  }
}

class Converter {
 public:
  explicit Converter(const ConversionRules& rules) : rules_(rules) {}

  Conversion Any(const std::string& x, const Type& from, const Type& to) {
    if (from.name == to.name && !(rules_.raw_dates && HoldsDates(from))) return {x, ""};
    const bool takes_null = to.nullable() || IsVariable(to);
    if (from.bare().name == "Nothing") return {ZeroOf(to), takes_null ? "" : "1"};
    if (IsVariable(from) && !IsVariable(to)) {
      return Any(fmt::format("if(isNull({0}), NULL, toString({0}))", x),
                 types::ParseType("Nullable(String)"), to);
    }
    if (!from.nullable()) return NotNull(x, from.bare(), to.bare());

    const std::string inner = fmt::format("assumeNotNull({})", x);
    Conversion result = NotNull(inner, from.bare(), to.bare());
    if (!takes_null) return {result.value, Either(fmt::format("isNull({})", x), result.bad)};
    if (!result.bad.empty()) result.bad = fmt::format("(isNotNull({}) AND {})", x, result.bad);
    result.value =
        result.value == inner ? x : fmt::format("if(isNull({}), NULL, {})", x, result.value);
    return result;
  }

 private:
  Conversion NotNull(const std::string& x, const Type& from, const Type& to) {
    if (to.kind == Kind::kJson) return ToJson(x, from, to);
    if (IsVariable(to)) return Settle(x, from, rules_);
    if (from.kind == Kind::kJson && to.kind == Kind::kString) {
      return {fmt::format("toJSONString({})", x), ""};
    }
    if (IsComposite(from) && to.kind == Kind::kString) {
      const Conversion settled = Settle(x, from, rules_);
      return {fmt::format("toString({})", settled.value), settled.bad};
    }
    if (from.kind == Kind::kString && (to.kind == Kind::kArray || to.kind == Kind::kTuple)) {
      const Type roomy = types::ParseType(RoomyLiteralType(to));
      return Any(CastTo(x, roomy.name), roomy, to);
    }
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
    result.value =
        result.value == entries && from.kind == to.kind ? x : CastTo(result.value, to.name);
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
    const std::vector<std::optional<size_t>> targets = MatchNames(from.child_names, to.child_names);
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
    std::string bad;
    for (size_t i = 0; i < sources.size(); ++i) {
      if (!sources[i]) {
        values.push_back(ZeroOf(to.children[i]));
        continue;
      }
      const std::string element = fmt::format("tupleElement({}, {})", x, *sources[i] + 1);
      const Conversion each = Any(element, from.children[*sources[i]], to.children[i]);
      same = same && each.value == element;
      values.push_back(each.value);
      bad = Either(bad, each.bad);
    }
    return {same ? x : CastTo(fmt::format("tuple({})", Join(values, ", ")), to.name), bad};
  }

  Conversion ToJson(const std::string& x, const Type& from, const Type& to) {
    Conversion text = Settle(x, from, rules_);
    if (from.kind != Kind::kString) {
      if (from.kind != Kind::kJson && !IsComposite(from)) RefuseConversion(from, to);
      text.value = fmt::format("toJSONString({})", text.value);
    }
    std::string bad = Either(text.bad, fmt::format("JSONType({}) != 'Object'", text.value));
    // The engine wraps the values of paths that have a declared type.
    for (size_t i = 0; i < to.children.size(); ++i) {
      const Type& declared = to.children[i].bare();
      if (!declared.children.empty() || IsVariable(declared)) continue;
      std::string path = text.value;
      for (const std::string& key : Split(to.child_names[i], '.')) path += ", " + SqlString(key);
      const std::string found = fmt::format("JSONExtract({}, 'Nullable(String)')", path);
      const Type wanted = types::ParseType(fmt::format("Nullable({})", declared.name));
      bad = Either(bad, Any(found, types::ParseType("Nullable(String)"), wanted).bad);
    }
    return {CastTo(fmt::format("if({}, '{{}}', {})", bad, text.value), to.name), bad};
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

std::string CastTo(const std::string& x, const std::string& type) {
  return fmt::format("CAST({}, {})", x, SqlString(type));
}

void RefuseConversion(const Type& from, const Type& to) {
  throw Error(ErrorKind::kCheck, fmt::format("{} does not convert to {}", from.name, to.name),
              "change the column's type, or convert the values in a --query");
}

}  // namespace partload::read
