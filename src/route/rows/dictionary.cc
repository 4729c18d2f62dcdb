#include "route/rows/dictionary.h"

#include <algorithm>
#include <numeric>

namespace partload::route {
namespace {

constexpr uint64_t kBytesAroundValue = 112;  // The containers' nodes.

// 24 bytes from kPrefixMask + 24 - n keep the first n.
constexpr auto kPrefixMask = [] {
  std::array<char, 48> mask{};
  for (size_t at = 0; at < 24; ++at) mask[at] = static_cast<char>(0xff);
  return mask;
}();

template <typename Index>
void Translate(const char* indexes, const std::vector<uint32_t>& keys, std::span<uint32_t> codes) {
  for (size_t row = 0; row < codes.size(); ++row) {
    codes[row] = keys.at(Load<Index>(indexes + row * sizeof(Index)));
  }
}

template <typename Index>
void PutIndexes(const uint32_t* indexes, size_t rows, std::string& out) {
  const size_t start = out.size();
  out.resize(start + rows * sizeof(Index));
  char* const to = out.data() + start;
  for (size_t row = 0; row < rows; ++row) Store<Index>(to + row * sizeof(Index), indexes[row]);
}

}  // namespace

uint32_t Dictionary::CodeOf(std::string_view value) {
  if (const auto found = codes_.find(value); found != codes_.end()) return found->second;
  bytes_ += value.size() + kBytesAroundValue;
  const auto code = static_cast<uint32_t>(values_.size());
  codes_.emplace(values_.emplace_back(value), code);
  return code;
}

void Dictionary::ReadStrings(NativeCursor& in, std::span<uint32_t> codes) {
  NativeCursor cursor = in;  // A copy stays in registers.
  CacheEntry* const cache = cache_.data();
  for (uint32_t& code : codes) {
    const char* const at = cursor.at();
    if (cursor.left() < sizeof(Words) || static_cast<uint8_t>(*at) >= sizeof(Words)) {
      code = CodeOf(cursor.String());
      continue;
    }
    const size_t size = 1 + static_cast<uint8_t>(*at);
    const char* const mask = kPrefixMask.data() + sizeof(Words) - size;
    const uint64_t a = Load<uint64_t>(at) & Load<uint64_t>(mask);
    const uint64_t b = Load<uint64_t>(at + 8) & Load<uint64_t>(mask + 8);
    const uint64_t c = Load<uint64_t>(at + 16) & Load<uint64_t>(mask + 16);
    CacheEntry& entry = cache[((a + b * 31 + c * 977) * 0x9e3779b97f4a7c15) >> (64 - kCacheBits)];
    if (((entry.words[0] ^ a) | (entry.words[1] ^ b) | (entry.words[2] ^ c)) != 0) {
      entry = {{a, b, c}, CodeOf({at + 1, size - 1})};
    }
    code = entry.code;
    cursor.Skip(size);
  }
  in = cursor;
}

void Dictionary::ReadEncoded(NativeCursor& in, std::span<uint32_t> codes) {
  PARTLOAD_CHECK(in.Word() == kKeysVersion);
  const uint64_t flags = in.Word();
  const uint64_t width = flags & 0xff;  // As a power of two.
  PARTLOAD_CHECK((flags & kHasOwnKeys) != 0 && (flags & kNeedsSharedKeys) == 0 && width <= 3);
  std::vector<uint32_t> keys;
  for (uint64_t count = in.Word(); count > 0; --count) keys.push_back(CodeOf(in.String()));
  PARTLOAD_CHECK(in.Word() == codes.size());
  constexpr std::array kTranslate = {Translate<uint8_t>, Translate<uint16_t>, Translate<uint32_t>,
                                     Translate<uint64_t>};
  kTranslate[width](in.Skip(codes.size() << width), keys, codes);
}

void Dictionary::WriteEncoded(std::span<uint32_t> codes, std::vector<uint32_t>& positions,
                              std::string& out) const {
  if (positions.size() < values_.size()) positions.resize(values_.size());
  std::vector<uint32_t> used;
  uint32_t* const places = positions.data();  // One more than a code's place in `used`.
  for (uint32_t& code : codes) {
    uint32_t& place = places[code];
    if (place == 0) {
      used.push_back(code);
      place = used.size();
    }
    code = place - 1;
  }
  const uint64_t width = used.size() <= UINT8_MAX ? 0 : used.size() <= UINT16_MAX ? 1 : 2;
  PutWord(out, kKeysVersion);
  PutWord(out, width | kHasOwnKeys | kReplacesKeys);
  PutWord(out, used.size());
  for (const uint32_t code : used) {
    PutString(out, values_[code]);
    positions[code] = 0;
  }
  PutWord(out, codes.size());
  constexpr std::array kPut = {PutIndexes<uint8_t>, PutIndexes<uint16_t>, PutIndexes<uint32_t>};
  kPut[width](codes.data(), codes.size(), out);
}

void Dictionary::Rank() {
  std::vector<uint32_t> codes(values_.size());
  std::iota(codes.begin(), codes.end(), 0);
  std::ranges::sort(codes, [&](uint32_t a, uint32_t b) { return values_[a] < values_[b]; });
  ranks_.resize(codes.size());
  for (uint32_t rank = 0; rank < codes.size(); ++rank) ranks_[codes[rank]] = rank;
}

}  // namespace partload::route
