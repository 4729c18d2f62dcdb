#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "types/digits.h"
#include "types/string_columns.h"

namespace partload::types {

// Numbers distinct strings in the order that they come. Text must have kTextPadding behind it and
// must not be empty.
class Dictionary {
 public:
  // It starts with `reserved` empty strings, at least one.
  explicit Dictionary(size_t reserved);

  const Strings& strings() const { return strings_; }
  void Clear();

  // The number of `text`, or 0 if it has none.
  uint32_t Find(std::string_view text) const { return slots_[SlotOf(KeyOf(text), text)].number; }

  uint32_t FindOrAdd(std::string_view text) {
    const uint32_t number = Find(text);
    return number != 0 ? number : Add(text);
  }

 private:
  static constexpr size_t kKeyBytes = 24;

  // A short string itself, padded with zeros; for a long one, its hash.
  struct Key {
    std::array<uint64_t, 3> words;
    uint32_t size;
  };
  struct Slot {
    std::array<uint64_t, 3> words;
    uint32_t size;
    uint32_t number;  // 0 in a free slot.
  };

  static Key KeyOf(std::string_view text) {
    static constexpr std::array<uint64_t, 6> kOnesThenZeros = {~0ULL, ~0ULL, ~0ULL, 0, 0, 0};
    const auto size = static_cast<uint32_t>(text.size());
    if (size > kKeyBytes) return {{std::hash<std::string_view>()(text), 0, 0}, size};
    const char* mask = reinterpret_cast<const char*>(kOnesThenZeros.data()) + kKeyBytes - size;
    const auto word = [&](size_t at) { return LoadWord(text.data() + at) & LoadWord(mask + at); };
    return {{word(0), word(8), word(16)}, size};
  }

  size_t Home(const std::array<uint64_t, 3>& words) const {
    return (words[0] * 0x9E3779B97F4A7C15 + words[1] * 0xC2B2AE3D27D4EB4F +
            words[2] * 0xD6E8FEB86659FD93) >>
           shift_;
  }

  // The slot that holds `text`, or the free one where it belongs.
  size_t SlotOf(const Key& key, std::string_view text) const {
    for (size_t at = Home(key.words);; at = (at + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[at];
      const uint64_t difference = (slot.words[0] ^ key.words[0]) | (slot.words[1] ^ key.words[1]) |
                                  (slot.words[2] ^ key.words[2]) | (slot.size ^ key.size);
      if (difference == 0 && (key.size <= kKeyBytes || strings_.Holds(slot.number, text)))
        return at;
      if (slot.number == 0) return at;
    }
  }

  uint32_t Add(std::string_view text);

  size_t reserved_;
  Strings strings_;
  std::vector<Slot> slots_;
  int shift_ = 0;
};

// A copy of `text` in `scratch`, with kTextPadding behind it.
std::string_view Padded(std::string_view text, Bytes& scratch);

}  // namespace partload::types
