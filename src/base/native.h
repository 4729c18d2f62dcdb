// The pieces of ClickHouse's Native format.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"

namespace partload {

template <typename T>
T Load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

template <typename T>
void Store(char* bytes, T value) {
  std::memcpy(bytes, &value, sizeof(T));
}

// A LowCardinality column starts with a version, and then flags above the width of its indexes.
constexpr uint64_t kKeysVersion = 1;
constexpr uint64_t kNeedsSharedKeys = 1 << 8;
constexpr uint64_t kHasOwnKeys = 1 << 9;
constexpr uint64_t kReplacesKeys = 1 << 10;

// Reads blocks that our own readers or the engine wrote, so a short one is a bug.
class NativeCursor {
 public:
  explicit NativeCursor(std::string_view bytes)
      : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  const char* at() const { return at_; }
  size_t left() const { return end_ - at_; }

  const char* Skip(uint64_t bytes) {
    PARTLOAD_CHECK(bytes <= left());
    at_ += bytes;
    return at_ - bytes;
  }
  uint64_t Word() { return Load<uint64_t>(Skip(8)); }
  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      const auto byte = static_cast<uint8_t>(*Skip(1));
      value |= static_cast<uint64_t>(byte & 0x7f) << (shift & 63);
      if (byte < 0x80) return value;
    }
  }
  std::string_view String() {
    const uint64_t size = Varint();
    return {Skip(size), size};
  }

 private:
  const char* at_;
  const char* end_;
};

inline void PutWord(std::string& out, uint64_t value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

inline void PutVarint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

inline void PutString(std::string& out, std::string_view value) {
  PutVarint(out, value.size());
  out += value;
}

}  // namespace partload
