#include "format/typed/framing/thrift.h"

#include "format/typed/varint.h"

namespace partload::format {
namespace {

enum ThriftType : uint8_t {
  kThriftStop,
  kThriftTrue,
  kThriftFalse,
  kThriftByte,
  kThriftI16,
  kThriftI32,
  kThriftI64,
  kThriftDouble,
  kThriftBinary,
  kThriftList,
  kThriftSet,
  kThriftMap,
  kThriftStruct,
};

constexpr int kDeepestThrift = 32;

// These move `bytes` past a value, and return false if it is malformed.
bool SkipThriftStruct(std::string_view& bytes, int depth, std::vector<ThriftField>* fields);
bool SkipThriftList(std::string_view& bytes, int depth, std::vector<std::string_view>* items);

bool SkipThriftBytes(std::string_view& bytes, std::optional<uint64_t> count) {
  if (!count || *count > bytes.size()) return false;
  bytes.remove_prefix(*count);
  return true;
}

// A field's header holds a boolean's value, but in a list it takes a byte.
bool SkipThriftValue(std::string_view& bytes, uint8_t type, bool in_list, int depth) {
  if (depth > kDeepestThrift) return false;
  switch (type) {
    case kThriftTrue:
    case kThriftFalse:
      return SkipThriftBytes(bytes, in_list ? 1 : 0);
    case kThriftByte:
      return SkipThriftBytes(bytes, 1);
    case kThriftI16:
    case kThriftI32:
    case kThriftI64:
      return TryTakeVarint(bytes).has_value();
    case kThriftDouble:
      return SkipThriftBytes(bytes, 8);
    case kThriftBinary:
      return SkipThriftBytes(bytes, TryTakeVarint(bytes));
    case kThriftList:
    case kThriftSet:
      return SkipThriftList(bytes, depth + 1, nullptr);
    case kThriftStruct:
      return SkipThriftStruct(bytes, depth + 1, nullptr);
    default:  // Parquet has no maps.
      return false;
  }
}

bool SkipThriftList(std::string_view& bytes, int depth, std::vector<std::string_view>* items) {
  if (bytes.empty()) return false;
  const auto header = static_cast<uint8_t>(TakeBytes(bytes, 1)[0]);
  const std::optional<uint64_t> count = header >> 4 == 15 ? TryTakeVarint(bytes) : header >> 4;
  for (uint64_t i = 0; i < count.value_or(0); ++i) {
    const std::string_view start = bytes;
    if (!SkipThriftValue(bytes, header & 15, true, depth)) return false;
    if (items != nullptr) items->push_back(start.substr(0, start.size() - bytes.size()));
  }
  return count.has_value();
}

bool SkipThriftStruct(std::string_view& bytes, int depth, std::vector<ThriftField>* fields) {
  for (int16_t id = 0; !bytes.empty();) {
    const auto header = static_cast<uint8_t>(TakeBytes(bytes, 1)[0]);
    if (header == kThriftStop) return true;
    id = static_cast<int16_t>(id + (header >> 4));
    if (header >> 4 == 0) {
      const std::optional<uint64_t> whole_id = TryTakeVarint(bytes);
      if (!whole_id) return false;
      id = static_cast<int16_t>(FromZigzag(*whole_id));
    }
    const uint8_t type = header & 15;
    const std::string_view start = bytes;
    if (!SkipThriftValue(bytes, type, false, depth)) return false;
    if (fields != nullptr)
      fields->push_back({id, type, start.substr(0, start.size() - bytes.size())});
  }
  return false;
}

}  // namespace

std::optional<ThriftStruct> ThriftStruct::Parse(std::string_view bytes) {
  ThriftStruct result;
  if (!result.Read(bytes)) return std::nullopt;
  return result;
}

ThriftStruct::ThriftStruct(std::string_view bytes) {
  if (!Read(bytes)) ThrowDamaged();
}

bool ThriftStruct::Read(std::string_view bytes) {
  fields_.reserve(12);
  std::string_view rest = bytes;
  const bool whole = SkipThriftStruct(rest, 0, &fields_);
  size_ = bytes.size() - rest.size();
  return whole;
}

std::string_view ThriftStruct::Find(int id) const {
  for (const ThriftField& field : fields_) {
    if (field.id == id) return field.value;
  }
  return {};
}

std::optional<int64_t> ThriftStruct::Integer(int id) const {
  std::string_view value = Find(id);
  const std::optional<uint64_t> encoded = TryTakeVarint(value);
  if (!encoded) return std::nullopt;
  return FromZigzag(*encoded);
}

std::optional<bool> ThriftStruct::Flag(int id) const {
  for (const ThriftField& field : fields_) {
    if (field.id == id) return field.type == kThriftTrue;
  }
  return std::nullopt;
}

std::vector<std::string_view> ThriftStruct::List(int id) const {
  std::vector<std::string_view> items;
  std::string_view value = Find(id);
  if (!value.empty() && !SkipThriftList(value, 0, &items)) ThrowDamaged();
  return items;
}

void ThriftWriter::Copy(const ThriftField& field) {
  const int step = field.id - last_id_;
  if (step > 0 && step <= 15) {
    bytes_ += static_cast<char>(step << 4 | field.type);
  } else {
    bytes_ += static_cast<char>(field.type);
    PutZigzag(bytes_, field.id);
  }
  last_id_ = field.id;
  bytes_ += field.value;
}

void ThriftWriter::Int32(int id, int32_t value) {
  Copy({id, kThriftI32, ""});
  PutZigzag(bytes_, value);
}

void ThriftWriter::Int64(int id, int64_t value) {
  Copy({id, kThriftI64, ""});
  PutZigzag(bytes_, value);
}

void ThriftWriter::Struct(int id, std::string_view encoded) { Copy({id, kThriftStruct, encoded}); }

void ThriftWriter::StructList(int id, uint64_t count, std::string_view encoded) {
  Copy({id, kThriftList, ""});
  bytes_ += static_cast<char>((count < 15 ? count : 15) << 4 | kThriftStruct);
  if (count >= 15) PutVarint(bytes_, count);
  bytes_ += encoded;
}

std::string ThriftWriter::Finish() {
  bytes_ += static_cast<char>(kThriftStop);
  return std::move(bytes_);
}

}  // namespace partload::format
