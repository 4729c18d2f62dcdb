#include "format/typed/parquet/schema.h"

#include <algorithm>

#include "format/typed/framing/parquet.h"
#include "format/typed/varint.h"
#include "types/type.h"

namespace partload::format {
namespace {

// Numbers from parquet.thrift.
enum ElementField {
  kElementType = 1,
  kElementLength,
  kElementRepetition,
  kElementName,
  kElementChildren,
  kElementConverted,
  kElementLogical = 10,
};
enum PhysicalType {
  kPhysicalBoolean,
  kPhysicalInt32,
  kPhysicalInt64,
  kPhysicalInt96,
  kPhysicalFloat,
  kPhysicalDouble,
  kPhysicalBytes,
  kPhysicalFixedBytes,
};
enum Repetition { kRepeatRequired, kRepeatOptional };
constexpr int kConvertedMillis = 9;
constexpr int kConvertedMicros = 10;
constexpr int kLogicalTimestamp = 8;
constexpr int kTimestampUnit = 2;  // Its one field is 1, 2 or 3, from milliseconds down.

// The digits of a second in a timestamp, or 0 for any other element.
int TimestampScale(const ThriftStruct& element) {
  if (const std::string_view logical = element.Find(kElementLogical); !logical.empty()) {
    const std::optional<ThriftStruct> kinds = ThriftStruct::Parse(logical);
    const auto timestamp = kinds ? ThriftStruct::Parse(kinds->Find(kLogicalTimestamp)) : kinds;
    const auto unit = timestamp ? ThriftStruct::Parse(timestamp->Find(kTimestampUnit)) : timestamp;
    return unit && unit->fields().size() == 1 ? 3 * unit->fields()[0].id : 0;
  }
  const std::optional<int64_t> converted = element.Integer(kElementConverted);
  return converted == kConvertedMillis ? 3 : converted == kConvertedMicros ? 6 : 0;
}

// Only `storage` and `size`.
std::optional<FlatColumn> StorageOf(const ThriftStruct& element, const types::Type& type) {
  using Storage = FlatColumn::Storage;
  using types::Kind;
  const auto when = [](bool fits, Storage storage, size_t size) {
    return fits ? std::optional(FlatColumn{.storage = storage, .size = size}) : std::nullopt;
  };
  const bool integer = type.kind == Kind::kInt || type.kind == Kind::kUInt;
  const bool decimal = type.kind == Kind::kDecimal;
  const bool moment = type.kind == Kind::kDateTime64 && type.scale > 0;
  const int64_t length = element.Integer(kElementLength).value_or(0);
  switch (element.Integer(kElementType).value_or(-1)) {
    case kPhysicalBoolean:
      return when(type.kind == Kind::kBool, Storage::kBit, 0);
    case kPhysicalInt32:
      if (type.kind == Kind::kUInt && type.size == 4) return when(true, Storage::kUInt32, 4);
      return when((integer && type.size <= 4) || decimal || type.kind == Kind::kDate32,
                  Storage::kInt32, 4);
    case kPhysicalInt64:
      return when((integer && type.size == 8) || decimal ||
                      (moment && type.scale == TimestampScale(element)),
                  Storage::kInt64, 8);
    case kPhysicalInt96:
      return when(moment && type.scale == 9, Storage::kInt96, 12);
    case kPhysicalFloat:
      return when(type.kind == Kind::kFloat && type.size == 4, Storage::kFloat, 4);
    case kPhysicalDouble:
      return when(type.kind == Kind::kFloat && type.size == 8, Storage::kFloat, 8);
    case kPhysicalBytes:
      return when(type.kind == Kind::kString, Storage::kString, 0);
    case kPhysicalFixedBytes:
      return when(decimal && length >= 1 && length <= 16, Storage::kBigEndian, length);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::vector<std::optional<FlatColumn>> FlatColumnsOf(std::string_view schema,
                                                     const std::vector<types::Field>& described) {
  using Columns = std::vector<std::optional<FlatColumn>>;
  Columns columns(described.size());
  const std::vector<std::string_view> elements = SchemaElements(schema);
  size_t column = 0;
  size_t chunk = 0;
  int64_t below = 0;  // Elements that are yet to come of the column before.
  for (size_t at = 1; at < elements.size(); ++at) {
    const ThriftStruct element(elements[at]);
    const int64_t children =
        std::clamp<int64_t>(element.Integer(kElementChildren).value_or(0), 0, INT32_MAX);
    const bool leaf = children == 0;
    if (leaf && element.Find(kElementType).empty()) return Columns(described.size());
    chunk += leaf ? 1 : 0;
    if (below > 0) {
      below += children - 1;
      continue;
    }
    below = children;
    std::string_view name = element.Find(kElementName);
    // The engine may leave out a column, which is then no place to count from.
    if (column == described.size() || !TryTakeVarint(name) || name != described[column].name)
      return Columns(described.size());
    const int64_t repetition = element.Integer(kElementRepetition).value_or(-1);
    const types::Type type = types::ParseType(described[column].type);
    const bool optional = repetition == kRepeatOptional;
    std::optional<FlatColumn>& flat = columns[column++];
    if (!leaf || optional != type.nullable() || (!optional && repetition != kRepeatRequired))
      continue;
    flat = StorageOf(element, type.bare());
    if (flat) flat = {chunk - 1, flat->storage, flat->size, optional};
  }
  return columns;
}

}  // namespace partload::format
