#include "types/type.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/error.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"

namespace partload::types {
namespace {

constexpr int kDeepestType = 64;

struct PlainType {
  std::string_view name;
  Kind kind;
  int size;
};

constexpr PlainType kPlainTypes[] = {
    {"Int8", Kind::kInt, 1},        {"Int16", Kind::kInt, 2},         {"Int32", Kind::kInt, 4},
    {"Int64", Kind::kInt, 8},       {"Int128", Kind::kInt, 16},       {"Int256", Kind::kInt, 32},
    {"UInt8", Kind::kUInt, 1},      {"UInt16", Kind::kUInt, 2},       {"UInt32", Kind::kUInt, 4},
    {"UInt64", Kind::kUInt, 8},     {"UInt128", Kind::kUInt, 16},     {"UInt256", Kind::kUInt, 32},
    {"BFloat16", Kind::kFloat, 2},  {"Float32", Kind::kFloat, 4},     {"Float64", Kind::kFloat, 8},
    {"Bool", Kind::kBool, 1},       {"String", Kind::kString, 0},     {"Date", Kind::kDate, 2},
    {"Date32", Kind::kDate32, 4},   {"DateTime", Kind::kDateTime, 4}, {"Time", Kind::kTime, 4},
    {"UUID", Kind::kUuid, 16},      {"IPv4", Kind::kIpv4, 4},         {"IPv6", Kind::kIpv6, 16},
    {"Dynamic", Kind::kDynamic, 0}, {"JSON", Kind::kJson, 0},
};

constexpr std::pair<std::string_view, std::string_view> kGeoTypes[] = {
    {"Point", "Tuple(Float64, Float64)"},     {"Ring", "Array(Point)"},
    {"LineString", "Array(Point)"},           {"MultiPoint", "Array(Point)"},
    {"MultiLineString", "Array(LineString)"}, {"Polygon", "Array(Ring)"},
    {"MultiPolygon", "Array(Polygon)"},
};

// One level of a name: Family(argument, ...).
class TypeName {
 public:
  TypeName(std::string_view name, int depth) : name_(Trim(name)), depth_(depth) {
    const size_t open = name_.find('(');
    family_ = Trim(name_.substr(0, open));
    if (family_.empty() || depth > kDeepestType) Refuse();
    if (open == std::string_view::npos) return;
    if (name_.back() != ')') Refuse();
    arguments_ = SplitSqlList(name_.substr(open + 1, name_.size() - open - 2));
  }

  Type Parse() const {
    Type type = ParseFamily();
    type.name = name_;
    return type;
  }

 private:
  [[noreturn]] void Refuse() const {
    throw Error(ErrorKind::kUsage, fmt::format("'{}' is not a ClickHouse type", name_));
  }

  const std::string& Argument(size_t index) const {
    if (index >= arguments_.size()) Refuse();
    return arguments_[index];
  }

  int Number(std::string_view text, int least, int most) const {
    text = Trim(text);
    int value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size()) Refuse();
    if (value < least || value > most) Refuse();
    return value;
  }

  Type Child(std::string_view name) const { return TypeName(name, depth_ + 1).Parse(); }

  Type Wrapper(Kind kind, size_t count) const {
    if (arguments_.size() != count) Refuse();
    Type type{.kind = kind};
    for (const std::string& argument : arguments_) type.children.push_back(Child(argument));
    return type;
  }

  std::string Zone(size_t index) const {
    if (index >= arguments_.size()) return "";
    const std::vector<SqlToken> tokens = TokenizeSql(arguments_[index]);
    if (tokens.size() != 1 || tokens[0].kind != SqlToken::Kind::kString) Refuse();
    return tokens[0].Value();
  }

  Type Decimal(int precision, size_t scale_index) const {
    const int size = precision <= 9 ? 4 : precision <= 18 ? 8 : precision <= 38 ? 16 : 32;
    const int scale =
        scale_index < arguments_.size() ? Number(arguments_[scale_index], 0, precision) : 0;
    return {.kind = Kind::kDecimal, .size = size, .precision = precision, .scale = scale};
  }

  Type Enum(int size) const {
    Type type{.kind = Kind::kEnum, .size = size};
    const int most = size == 1 ? 127 : 32767;
    int next = 1;
    if (arguments_.empty()) Refuse();
    for (const std::string& argument : arguments_) {
      const std::vector<SqlToken> tokens = TokenizeSql(argument);
      if (tokens.empty() || tokens[0].kind != SqlToken::Kind::kString) Refuse();
      if (tokens.size() > 1) {
        if (!tokens[1].Is("=")) Refuse();
        next = Number(std::string_view(argument).substr(tokens[1].offset + 1), -most - 1, most);
      }
      type.enum_values.emplace_back(tokens[0].Value(), next++);
    }
    return type;
  }

  // Adds "name Type" or "Type" to `parent`. A name may be a path with dots.
  void AddElement(std::string_view element, Type& parent) const {
    const std::vector<SqlToken> tokens = TokenizeSql(element);
    if (tokens.empty()) Refuse();
    std::string name = tokens[0].Value();
    size_t next = 1;
    for (; next + 1 < tokens.size() && tokens[next].Is("."); next += 2) {
      name += "." + tokens[next + 1].Value();
    }
    if (next < tokens.size() && tokens[next].kind == SqlToken::Kind::kWord) {
      parent.child_names.push_back(std::move(name));
      element.remove_prefix(tokens[next].offset);
    }
    parent.children.push_back(Child(element));
  }

  Type Tuple() const {
    Type type{.kind = Kind::kTuple};
    for (const std::string& argument : arguments_) AddElement(argument, type);
    if (!type.child_names.empty() && type.child_names.size() != type.children.size()) Refuse();
    type.name = fmt::format("Tuple({})", Join(arguments_, ", "));
    return type;
  }

  Type Json() const {
    Type type{.kind = Kind::kJson};
    for (const std::string& argument : arguments_) {
      const std::vector<SqlToken> tokens = TokenizeSql(argument);
      if (tokens.size() < 2) Refuse();
      if (!tokens[0].Is("SKIP") && !tokens[1].Is("=")) AddElement(argument, type);
    }
    if (type.child_names.size() != type.children.size()) Refuse();
    return type;
  }

  Type ParseFamily() const {
    if (family_ == "Nullable") return Wrapper(Kind::kNullable, 1);
    if (family_ == "LowCardinality") return Wrapper(Kind::kLowCardinality, 1);
    if (family_ == "Array") return Wrapper(Kind::kArray, 1);
    if (family_ == "Map") return Wrapper(Kind::kMap, 2);
    if (family_ == "Variant") return Wrapper(Kind::kVariant, arguments_.size());
    if (family_ == "Tuple") return Tuple();
    if (family_ == "Nested") return {.kind = Kind::kArray, .children = {Tuple()}};
    if (family_ == "JSON") return Json();
    if (family_ == "SimpleAggregateFunction") return Child(Argument(1));
    if (family_ == "Enum8") return Enum(1);
    if (family_ == "Enum16") return Enum(2);
    if (family_ == "Decimal") return Decimal(Number(Argument(0), 1, 76), 1);
    if (family_ == "Decimal32") return Decimal(9, 0);
    if (family_ == "Decimal64") return Decimal(18, 0);
    if (family_ == "Decimal128") return Decimal(38, 0);
    if (family_ == "Decimal256") return Decimal(76, 0);
    if (family_ == "FixedString") {
      return {.kind = Kind::kFixedString, .size = Number(Argument(0), 1, 0xFFFFFF)};
    }
    if (family_ == "DateTime") return {.kind = Kind::kDateTime, .size = 4, .time_zone = Zone(0)};
    if (family_ == "DateTime64" || family_ == "Time64") {
      return {.kind = family_ == "Time64" ? Kind::kTime64 : Kind::kDateTime64,
              .size = 8,
              .scale = arguments_.empty() ? 3 : Number(arguments_[0], 0, 9),
              .time_zone = Zone(1)};
    }
    for (const PlainType& plain : kPlainTypes) {
      if (family_ == plain.name) return {.kind = plain.kind, .size = plain.size};
    }
    for (const auto& [geo, meaning] : kGeoTypes) {
      if (family_ == geo) return Child(meaning);
    }
    return {};
  }

  std::string_view name_;
  int depth_;
  std::string_view family_;
  std::vector<std::string> arguments_;
};

}  // namespace

bool Type::nullable() const {
  return kind == Kind::kNullable || (kind == Kind::kLowCardinality && children[0].nullable());
}

bool Type::takes_brackets() const {
  const Kind own = bare().kind;
  return own == Kind::kArray || own == Kind::kMap || own == Kind::kTuple || own == Kind::kJson ||
         own == Kind::kVariant || own == Kind::kDynamic;
}

const Type& Type::bare() const {
  return kind == Kind::kNullable || kind == Kind::kLowCardinality ? children[0].bare() : *this;
}

Type ParseType(std::string_view name) { return TypeName(name, 0).Parse(); }

bool LooksLikeType(std::string_view bytes) {
  const size_t open = bytes.find('(');
  if (open == std::string_view::npos) {
    return std::ranges::count(kPlainTypes, bytes, &PlainType::name) > 0 ||
           std::ranges::any_of(kGeoTypes, [&](const auto& geo) { return geo.first == bytes; });
  }
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0; };
  return open >= 3 && bytes.ends_with(')') && std::ranges::all_of(bytes.substr(0, open), in_word);
}

std::string NameWithChildren(const Type& type, const std::vector<std::string>& children) {
  std::vector<std::string> arguments = children;
  for (size_t i = 0; i < type.child_names.size(); ++i) {
    arguments[i] = SqlName(type.child_names[i]) + " " + children[i];
  }
  const char* family = type.kind == Kind::kNullable ? "Nullable("
                       : type.kind == Kind::kArray  ? "Array("
                       : type.kind == Kind::kMap    ? "Map("
                                                    : "Tuple(";
  return family + Join(arguments, ", ") + ")";
}

}  // namespace partload::types
