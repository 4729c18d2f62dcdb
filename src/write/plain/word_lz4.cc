// A block is a series of sequences: a token, some bytes as they are, and a repeat of earlier bytes.
#include "write/plain/word_lz4.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/native.h"

namespace partload::write {
namespace {

constexpr size_t kWordBytes = 8;
constexpr size_t kShortestRepeat = 4;
constexpr size_t kFarthestWords = UINT16_MAX / kWordBytes;
// A block must end in five bytes as they are, and no repeat may start in its last twelve.
constexpr size_t kLastWords = 2;
constexpr size_t kLengthInToken = 15;  // This says that more of the length follows.
constexpr int kSeenBits = 12;

char* PutRestOfLength(size_t length, char* out) {
  for (length -= kLengthInToken; length >= UINT8_MAX; length -= UINT8_MAX) *out++ = '\xff';
  *out++ = static_cast<char>(length);
  return out;
}

char* PutLiterals(const char* from, size_t count, size_t low_bits, char* out) {
  *out++ = static_cast<char>(std::min(count, kLengthInToken) << 4 | low_bits);
  if (count >= kLengthInToken) out = PutRestOfLength(count, out);
  return std::copy_n(from, count, out);
}

// A word can be read at `from`.
[[gnu::always_inline]] inline char* PutSequence(const char* from, size_t count, size_t distance,
                                                size_t repeat, char* out) {
  repeat -= kShortestRepeat;
  const size_t low_bits = std::min(repeat, kLengthInToken);
  if (count <= kWordBytes) {
    *out = static_cast<char>(count << 4 | low_bits);
    std::memcpy(out + 1, from, kWordBytes);
    out += 1 + count;
  } else {
    out = PutLiterals(from, count, low_bits, out);
  }
  Store(out, static_cast<uint16_t>(distance));
  out += sizeof(uint16_t);
  return repeat < kLengthInToken ? out : PutRestOfLength(repeat, out);
}

// Where a key was last seen, or else any earlier place.
class LastSeen {
 public:
  // Notes the key at `place`, which is above 0. The result is within a repeat's reach.
  [[gnu::always_inline]] size_t Swap(uint64_t key, size_t place) {
    uint32_t& entry = places_[key * 0x9e3779b97f4a7c15 >> (64 - kSeenBits)];
    const size_t last = entry;
    entry = place;
    return place - last <= kFarthestWords ? last : place - 1;
  }

 private:
  std::array<uint32_t, 1 << kSeenBits> places_{};
};

}  // namespace

size_t CompressWords(std::string_view bytes, char* out) {
  const char* const data = bytes.data();
  const auto word = [data](size_t place) { return Load<uint64_t>(data + place * kWordBytes); };
  const size_t end = std::max(bytes.size() / kWordBytes, kLastWords) - kLastWords;
  LastSeen pairs;
  LastSeen values;
  LastSeen highs;
  char* to = out;
  size_t written = 0;  // Bytes.
  for (size_t at = 1; at + 1 < end;) {
    const uint64_t value = word(at);
    const uint64_t next = word(at + 1);
    size_t words = 1;
    size_t repeat = kWordBytes;
    size_t earlier = pairs.Swap(value * 0xc2b2ae3d27d4eb4f + next, at);
    if (((word(earlier) ^ value) | (word(earlier + 1) ^ next)) == 0) {
      // Two at a time, because one more that is equal is often chance, and a branch on it is
      // costly.
      for (words = 2; at + words + 2 <= end; words += 2) {
        if (((word(earlier + words) ^ word(at + words)) |
             (word(earlier + words + 1) ^ word(at + words + 1))) != 0) {
          break;
        }
      }
      repeat = words * kWordBytes;
    } else if (earlier = values.Swap(value, at); word(earlier) != value) {
      // A number's high bytes come last, and are those of many others.
      earlier = highs.Swap(value >> 16, at);
      if (const uint64_t changed = word(earlier) ^ value; changed >> 16 == 0) {
        repeat = changed >> 8 == 0 ? 7 : 6;
      } else {
        earlier = at - 1;
        repeat = std::countl_zero(word(earlier) ^ value) / 8;
      }
    }
    const size_t distance = (at - earlier) * kWordBytes;
    at += words;
    if (repeat < kShortestRepeat) continue;
    to = PutSequence(data + written, at * kWordBytes - repeat - written, distance, repeat, to);
    written = at * kWordBytes;
  }
  return PutLiterals(data + written, bytes.size() - written, 0, to) - out;
}

}  // namespace partload::write
