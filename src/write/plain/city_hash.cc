#include "write/plain/city_hash.h"

#include <bit>
#include <utility>

#include "base/native.h"

namespace partload::write {
namespace {

using std::rotr;

constexpr uint64_t kPrime0 = 0xc3a5c85c97cb3127;
constexpr uint64_t kPrime1 = 0xb492b66fbe98f273;
constexpr uint64_t kPrime2 = 0x9ae16a3b2f90404f;
constexpr uint64_t kPrime3 = 0xc949d7c7509e6557;
constexpr size_t kChainStepBytes = 2048;

uint64_t WordAt(const char* at) { return Load<uint64_t>(at); }
uint64_t Fold(uint64_t value) { return value ^ (value >> 47); }

uint64_t Combine(uint64_t first, uint64_t second) {
  constexpr uint64_t kFactor = 0x9ddfea08eb382d69;
  return Fold((second ^ Fold((first ^ second) * kFactor)) * kFactor) * kFactor;
}

uint64_t HashUpTo16(const char* data, size_t size) {
  if (size > 8) {
    const uint64_t last = WordAt(data + size - 8);
    return Combine(WordAt(data), rotr(last + size, static_cast<int>(size))) ^ last;
  }
  if (size >= 4) {
    const uint64_t first = Load<uint32_t>(data);
    return Combine(size + (first << 3), Load<uint32_t>(data + size - 4));
  }
  if (size == 0) return kPrime2;
  const auto byte = [&](size_t at) { return uint64_t{static_cast<uint8_t>(data[at])}; };
  const uint64_t front = byte(0) + (byte(size / 2) << 8);
  const uint64_t back = size + (byte(size - 1) << 2);
  return Fold((front * kPrime2) ^ (back * kPrime3)) * kPrime2;
}

Hash128 HashUnder128(const char* data, size_t size, Hash128 seed) {
  auto [a, b] = seed;
  uint64_t c = 0;
  uint64_t d = 0;
  if (size <= 16) {
    a = Fold(a * kPrime1) * kPrime1;
    c = b * kPrime1 + HashUpTo16(data, size);
    d = Fold(a + (size >= 8 ? WordAt(data) : c));
  } else {
    c = Combine(WordAt(data + size - 8) + kPrime1, a);
    d = Combine(b + size, c + WordAt(data + size - 16));
    a += d;
    for (size_t at = 0; at + 16 < size; at += 16) {
      a = (a ^ (Fold(WordAt(data + at) * kPrime1) * kPrime1)) * kPrime1;
      b ^= a;
      c = (c ^ (Fold(WordAt(data + at + 8) * kPrime1) * kPrime1)) * kPrime1;
      d ^= c;
    }
  }
  a = Combine(a, c);
  b = Combine(d, b);
  return {a ^ b, Combine(b, a)};
}

[[gnu::always_inline]] inline Hash128 Absorb32(const char* data, uint64_t a, uint64_t b) {
  const uint64_t start = a + WordAt(data);
  const uint64_t middle = start + WordAt(data + 8) + WordAt(data + 16);
  const uint64_t last = WordAt(data + 24);
  return {middle + last, rotr(b + start + last, 21) + rotr(middle, 44) + start};
}

Hash128 SeededHash(std::string_view bytes, Hash128 seed) {
  const char* const data = bytes.data();
  const size_t size = bytes.size();
  if (size < 128) return HashUnder128(data, size, seed);
  auto [x, y] = seed;
  uint64_t z = size * kPrime1;
  Hash128 v{rotr(y ^ kPrime1, 49) * kPrime1 + WordAt(data)};
  v.high = rotr(v.low, 42) * kPrime1 + WordAt(data + 8);
  Hash128 w{rotr(y + z, 35) * kPrime1 + x, rotr(x + WordAt(data + 88), 53) * kPrime1};
  for (const char* at = data; at < data + size / 128 * 128; at += 64) {
    x = (rotr(x + y + v.low + WordAt(at + 16), 37) * kPrime1) ^ w.high;
    y = (rotr(y + v.high + WordAt(at + 48), 42) * kPrime1) ^ v.low;
    z = rotr(z ^ w.low, 33);
    v = Absorb32(at, v.high * kPrime1, x + w.low);
    w = Absorb32(at + 32, z + w.high, y);
    std::swap(z, x);
  }
  y += rotr(w.low, 37) * kPrime0 + z;
  x += rotr(v.low + z, 49) * kPrime0;
  // The rest is taken from the end backwards, and may overlap what has been hashed.
  for (size_t done = 0; done < size % 128; done += 32) {
    const char* const at = data + size - done - 32;
    y = rotr(y - x, 42) * kPrime0 + v.high;
    w.low += WordAt(at + 16);
    x = rotr(x, 49) * kPrime0 + w.low;
    w.low += v.low;
    v = Absorb32(at, v.low, v.high);
  }
  x = Combine(x, v.low);
  y = Combine(y, w.low);
  return {Combine(x + v.high, w.high) + y, Combine(x + w.high, y + v.high)};
}

}  // namespace

Hash128 CityHash128(std::string_view bytes) {
  const char* const data = bytes.data();
  const size_t size = bytes.size();
  if (size >= 16) return SeededHash(bytes.substr(16), {WordAt(data) ^ kPrime3, WordAt(data + 8)});
  if (size < 8) return SeededHash(bytes, {kPrime0, kPrime1});
  return SeededHash("", {WordAt(data) ^ (size * kPrime0), WordAt(data + size - 8) ^ kPrime1});
}

void ChainedHash::Add(std::string_view bytes) {
  size_ += bytes.size();
  if (!rest_.empty()) {
    const std::string_view head = bytes.substr(0, kChainStepBytes - rest_.size());
    rest_ += head;
    bytes.remove_prefix(head.size());
    if (rest_.size() < kChainStepBytes) return;
    state_ = SeededHash(rest_, state_);
  }
  for (; bytes.size() >= kChainStepBytes; bytes.remove_prefix(kChainStepBytes)) {
    state_ = SeededHash(bytes.substr(0, kChainStepBytes), state_);
  }
  rest_ = bytes;
}

Hash128 ChainedHash::value() const { return rest_.empty() ? state_ : SeededHash(rest_, state_); }

}  // namespace partload::write
