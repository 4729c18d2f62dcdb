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

void TakeThriftStruct(std::string_view& bytes, int depth, std::vector<ThriftField>* fields);
void TakeThriftList(std::string_view& bytes, int depth, std::vector<std::string_view>* items);

// A field's header holds a boolean's value, but in a list it takes a byte.
std::string_view TakeThriftValue(std::string_view& bytes, uint8_t type, bool in_list, int depth) {
  if (depth > kDeepestThrift) ThrowDamaged();
  const std::string_view start = bytes;
  switch (type) {
    case kThriftTrue:
    case kThriftFalse:
      TakeBytes(bytes, in_list ? 1 : 0);
      break;
    case kThriftByte:
      TakeBytes(bytes, 1);
      break;
    case kThriftI16:
    case kThriftI32:
    case kThriftI64:
      TakeVarint(bytes);
      break;
    case kThriftDouble:
      TakeBytes(bytes, 8);
      break;
    case kThriftBinary:
      TakeBytes(bytes, TakeVarint(bytes));
      break;
    case kThriftList:
    case kThriftSet:
      TakeThriftList(bytes, depth + 1, nullptr);
      break;
    case kThriftStruct:
      TakeThriftStruct(bytes, depth + 1, nullptr);
      break;
    default:  // Parquet has no maps.
      ThrowDamaged();
  }
  return start.substr(0, start.size() - bytes.size());
}

void TakeThriftList(std::string_view& bytes, int depth, std::vector<std::string_view>* items) {
  const auto header = static_cast<uint8_t>(TakeBytes(bytes, 1)[0]);
  const uint64_t count = header >> 4 == 15 ? TakeVarint(bytes) : header >> 4;
  for (uint64_t i = 0; i < count; ++i) {
    const std::string_view item = TakeThriftValue(bytes, header & 15, true, depth);
    if (items != nullptr) items->push_back(item);
  }
}

void TakeThriftStruct(std::string_view& bytes, int depth, std::vector<ThriftField>* fields) {
  for (int16_t id = 0;;) {
    const auto header = static_cast<uint8_t>(TakeBytes(bytes, 1)[0]);
    if (header == kThriftStop) return;
    id = static_cast<int16_t>(header >> 4 == 0 ? TakeZigzag(bytes) : id + (header >> 4));
    const uint8_t type = header & 15;
    const std::string_view value = TakeThriftValue(bytes, type, false, depth);
    if (fields != nullptr) fields->push_back({id, type, value});
  }
}

}  // namespace

ThriftStruct::ThriftStruct(std::string_view bytes) {
  fields_.reserve(12);
  std::string_view rest = bytes;
  TakeThriftStruct(rest, 0, &fields_);
  size_ = bytes.size() - rest.size();
}

std::string_view ThriftStruct::Find(int id) const {
  for (const ThriftField& field : fields_) {
    if (field.id == id) return field.value;
  }
  return {};
}

std::optional<int64_t> ThriftStruct::Integer(int id) const {
  std::string_view value = Find(id);
  if (value.empty()) return std::nullopt;
  return TakeZigzag(value);
}

std::vector<std::string_view> ThriftStruct::List(int id) const {
  std::vector<std::string_view> items;
  if (std::string_view value = Find(id); !value.empty()) TakeThriftList(value, 0, &items);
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
