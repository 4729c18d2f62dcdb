// ClickHouse's type names, parsed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace partload::types {

enum class Kind {
  kInt,    // Int8 to Int256.
  kUInt,   // UInt8 to UInt256.
  kFloat,  // BFloat16, Float32, Float64.
  kBool,
  kDecimal,
  kString,
  kFixedString,
  kDate,
  kDate32,
  kDateTime,
  kDateTime64,
  kTime,
  kTime64,
  kEnum,
  kUuid,
  kIpv4,
  kIpv6,
  kNullable,        // One child.
  kLowCardinality,  // One child.
  kArray,           // One child. Nested(...) is an array of a named tuple.
  kMap,             // Two children.
  kTuple,
  kVariant,  // Its children are in the order written.
  kDynamic,
  kJson,   // Its children are the paths that have a declared type.
  kOther,  // AggregateFunction, Nothing, and whatever is not known here.
};

// SimpleAggregateFunction(f, T) is T, and Point, Ring, Polygon and the like are their tuples and
// arrays, in everything but `name`.
struct Type {
  Kind kind = Kind::kOther;
  std::string name;       // As it was written, such as "Nullable(Decimal(9, 2))".
  int size = 0;           // Bytes in a value, where that is fixed.
  int precision = 0;      // Of a Decimal.
  int scale = 0;          // Digits after the point: Decimal, DateTime64, Time64.
  std::string time_zone;  // Of a DateTime or DateTime64; empty for the server's.
  std::vector<Type> children;
  std::vector<std::string> child_names;  // Of a named tuple, and JSON's paths; else empty.
  std::vector<std::pair<std::string, int>> enum_values;

  // Whether it is Nullable, perhaps inside LowCardinality.
  bool nullable() const;
  // Itself without LowCardinality and Nullable.
  const Type& bare() const;
  // Whether a value of it can be written in brackets: a collection, JSON, a Variant or a Dynamic.
  bool takes_brackets() const;
};

// Takes names as a server prints them. An unknown name gives kOther; a malformed one, or one nested
// more than 64 deep, throws kUsage.
Type ParseType(std::string_view name);

// Whether any bytes are the name of a known type, or a word with something in brackets behind it.
bool LooksLikeType(std::string_view bytes);

// The name of a Nullable, Array, Map or Tuple that is like `type`, but has these children.
std::string NameWithChildren(const Type& type, const std::vector<std::string>& children);

}  // namespace partload::types
