// The variable-length integers of Native, Thrift and Avro.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/native.h"

namespace partload::format {

[[noreturn]] inline void ThrowDamaged() {
  throw Error(ErrorKind::kBadInput, "the file is damaged: its metadata cannot be read");
}

// Takes one from the front of `bytes`, if there is one.
inline std::optional<uint64_t> TryTakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= static_cast<uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

inline int64_t FromZigzag(uint64_t value) {
  return static_cast<int64_t>((value >> 1) ^ (0 - (value & 1)));
}

// These take from the front of `bytes`, and throw kBadInput if it ends too soon.
inline std::string_view TakeBytes(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) ThrowDamaged();
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

inline uint64_t TakeVarint(std::string_view& bytes) {
  const std::optional<uint64_t> value = TryTakeVarint(bytes);
  if (!value) ThrowDamaged();
  return *value;
}

inline std::string_view TakeNativeString(std::string_view& bytes) {
  return TakeBytes(bytes, TakeVarint(bytes));
}

inline int64_t TakeZigzag(std::string_view& bytes) { return FromZigzag(TakeVarint(bytes)); }

inline void PutZigzag(std::string& bytes, int64_t value) {
  PutVarint(bytes, (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63));
}

}  // namespace partload::format
