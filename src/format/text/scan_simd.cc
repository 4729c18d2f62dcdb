#include <bit>
#include <cstring>

#include "format/text/scan.h"

#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL)
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "format/text/scan_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace partload::format::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Syntax = TextFormat::Syntax;

constexpr size_t kStep = 64;

// In each of these masks, bit i stands for byte i of a step.
HWY_INLINE uint64_t Find(const char* step, char byte) {
  const hn::CappedTag<uint8_t, kStep> tag;
  const auto wanted = hn::Set(tag, static_cast<uint8_t>(byte));
  uint64_t found = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < kStep; i += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const uint8_t*>(step) + i);
    uint64_t bits = 0;
    hn::StoreMaskBits(tag, hn::Eq(bytes, wanted), reinterpret_cast<uint8_t*>(&bits));
    found |= bits << i;
  }
  return found;
}

HWY_INLINE uint64_t Lowest(uint64_t bits) { return bits & -bits; }
HWY_INLINE uint64_t ThroughLowest(uint64_t bits) { return bits ^ (bits - 1); }
HWY_INLINE uint32_t Count(uint64_t bits) { return __builtin_popcountll(bits); }
HWY_INLINE uint32_t First(uint64_t bits) { return __builtin_ctzll(bits | 1ULL << 63); }

// Sets the bits from each odd-numbered set bit up to the next set bit.
HWY_INLINE uint64_t Between(uint64_t bits) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  const hn::Full128<uint64_t> tag;
  return hn::GetLane(hn::CLMulLower(hn::Set(tag, bits), hn::Set(tag, ~uint64_t{0})));
#else
  bits ^= bits << 1;
  bits ^= bits << 2;
  bits ^= bits << 4;
  bits ^= bits << 8;
  bits ^= bits << 16;
  return bits ^ bits << 32;
#endif
}

// Whether only spaces follow the last separator in `text`, whose end is outside quotes.
HWY_INLINE bool EndsAtFieldStart(std::string_view text, std::string_view delimiter, char newline) {
  // A delimiter may overlap itself, as || does in |||, so it is matched from the left.
  size_t at = text.size();
  while (at > 0 && (text[at - 1] == ' ' || delimiter.find(text[at - 1]) != std::string_view::npos))
    --at;
  bool start = at == 0 || text[at - 1] == newline;
  while (at < text.size()) {
    const bool found = text.substr(at).starts_with(delimiter);
    start = found || (start && text[at] == ' ');
    at += found ? delimiter.size() : 1;
  }
  return start;
}

struct Masks {
  uint64_t newlines = 0;  // All of them.
  uint64_t row_ends = 0;
  uint64_t delimiters = 0;
  uint64_t unusual = 0;
};

// Carries the state of quotes, escapes and braces from one step to the next.
template <Syntax kSyntax>
class Classifier {
 public:
  HWY_INLINE Classifier(std::string_view text, const TextFormat& format)
      : text_(text),
        delimiter_(format.delimiter),
        first_(format.delimiter[0]),
        newline_(format.newline),
        backslash_quotes_(format.backslash_quotes) {}

  HWY_INLINE Masks Step(size_t at) {
    const char* step = text_.data() + at;
    const size_t left = text_.size() - at;
    const uint64_t valid = left >= kStep ? ~0ULL : (1ULL << left) - 1;
    Masks masks;
    masks.newlines = Find(step, newline_) & valid;
    masks.row_ends = masks.newlines;
    if constexpr (kSyntax == Syntax::kJsonLines) return masks;
    masks.unusual = Find(step, '\\') & valid;
    if constexpr (kSyntax == Syntax::kJsonObjects)
      return {masks.newlines, ObjectEnds(step, valid, masks.unusual)};

    masks.delimiters = Find(step, first_) & valid;
    uint64_t hidden = 0;
    if constexpr (kSyntax == Syntax::kEscaped) hidden = Escaped(masks.unusual);
    if constexpr (kSyntax == Syntax::kQuoted) hidden = Quoted(at, Find(step, '"') & valid, masks);
    masks.row_ends &= ~hidden;
    masks.delimiters &= ~hidden;
    if (HWY_UNLIKELY(delimiter_.size() > 1))
      masks.delimiters = WholeDelimiters(at, masks.delimiters);
    return masks;
  }

 private:
  HWY_INLINE uint64_t Escaped(uint64_t backslashes) {
    uint64_t escaped = escape_carry_;
    escape_carry_ = 0;
    for (backslashes &= ~escaped; backslashes != 0;) {
      const uint64_t bit = Lowest(backslashes);
      escaped |= bit << 1;
      escape_carry_ = bit >> 63;
      backslashes &= ~(bit | bit << 1);
    }
    return escaped;
  }

  HWY_INLINE uint64_t ObjectEnds(const char* step, uint64_t valid, uint64_t backslashes) {
    const uint64_t inside = Between(Find(step, '"') & ~Escaped(backslashes)) ^ inside_carry_;
    inside_carry_ = -(inside >> 63);
    const uint64_t openers = Find(step, '{');
    uint64_t ends = 0;
    for (uint64_t braces = (openers | Find(step, '}')) & ~inside & valid; braces != 0;
         braces &= braces - 1) {
      if ((Lowest(braces) & openers) != 0) {
        ++depth_;
      } else {
        depth_ -= depth_ > 0 ? 1 : 0;
        ends |= depth_ == 0 ? Lowest(braces) : 0;
      }
    }
    return ends;
  }

  // The bytes inside quotes. Assumes that every quote counts, and looks closer if one of them
  // would then open in the middle of a field.
  HWY_INLINE uint64_t Quoted(size_t at, uint64_t quotes, Masks& masks) {
    if (HWY_UNLIKELY(backslash_quotes_)) quotes &= ~Escaped(masks.unusual);
    const uint64_t separators = masks.newlines | (delimiter_.size() == 1 ? masks.delimiters : 0);
    uint64_t inside = Between(quotes) ^ inside_carry_;
    const uint64_t starts = separators << 1 | start_carry_;
    if (HWY_UNLIKELY((quotes & inside & ~(starts | quotes << 1 | closer_carry_)) != 0)) {
      const uint64_t all = quotes;
      quotes = CountingQuotes(text_, delimiter_, newline_, at, quotes, inside_carry_ != 0,
                              closer_carry_);
      inside = Between(quotes) ^ inside_carry_;
      masks.unusual |= all & ~quotes;
    }
    masks.unusual |= quotes & inside & ~starts;
    inside_carry_ = -(inside >> 63);
    closer_carry_ = (quotes & ~inside) >> 63;
    start_carry_ = separators >> 63;
    return inside;
  }

  static HWY_NOINLINE uint64_t CountingQuotes(std::string_view text, std::string_view delimiter,
                                              char newline, size_t at, uint64_t quotes, bool inside,
                                              uint64_t behind_closer) {
    uint64_t counting = 0;
    for (; quotes != 0; quotes &= quotes - 1) {
      const uint64_t bit = Lowest(quotes);
      if (inside) {
        behind_closer = bit << 1;
      } else if (bit != behind_closer &&
                 !EndsAtFieldStart(text.substr(0, at + First(bit)), delimiter, newline)) {
        continue;
      }
      inside = !inside;
      counting |= bit;
    }
    return counting;
  }

  HWY_INLINE uint64_t WholeDelimiters(size_t at, uint64_t candidates) {
    uint64_t whole = 0;
    for (; candidates != 0; candidates &= candidates - 1) {
      const size_t offset = at + First(candidates);
      if (offset < delimiter_end_ || !text_.substr(offset).starts_with(delimiter_)) continue;
      delimiter_end_ = offset + delimiter_.size();
      whole |= Lowest(candidates);
    }
    return whole;
  }

  std::string_view text_;
  std::string_view delimiter_;
  char first_;
  char newline_;
  bool backslash_quotes_;
  uint64_t inside_carry_ = 0;  // All ones inside quotes.
  uint64_t escape_carry_ = 0;  // The others are 1 if they hold for the next step's first byte.
  uint64_t closer_carry_ = 0;
  uint64_t start_carry_ = 1;
  size_t delimiter_end_ = 0;
  size_t depth_ = 0;
};

template <Syntax kSyntax>
RowEnd FindRowEndIn(std::string_view text, const TextFormat& format, size_t least) {
  Classifier<kSyntax> classifier(text, format);
  uint64_t lines = 0;
  size_t at = 0;
  // An earlier end matters only if there is no later one, which is rare enough to go over it again.
  for (const size_t stop = std::min(least, text.size()); at + 16 * kStep < stop; at += kStep) {
    lines += Count(classifier.Step(at).newlines);
  }
  RowEnd last;
  for (bool again = at > 0;; again = false) {
    for (; at < text.size(); at += kStep) {
      const Masks masks = classifier.Step(at);
      for (uint64_t ends = masks.row_ends; ends != 0; ends &= ends - 1) {
        last = {at + First(ends) + 1, lines + Count(masks.newlines & ThroughLowest(ends))};
        if (last.bytes >= least) return last;
      }
      lines += Count(masks.newlines);
    }
    if (last.bytes > 0 || !again) return last;
    classifier = Classifier<kSyntax>(text, format);
    lines = at = 0;
  }
}

template <int kCount>
HWY_INLINE void PutSomeOffsets(uint64_t& bits, uint32_t at, uint32_t*& out) {
#pragma GCC unroll 10
  for (int i = 0; i < kCount; ++i) {
    *out++ = at + First(bits);
    bits &= bits - 1;
  }
}

// Writes `at` plus the place of each set bit, and up to 10 more values that mean nothing: that
// costs less than a branch on their count.
HWY_INLINE void PutOffsets(uint64_t bits, uint32_t at, uint32_t* out) {
  if (bits == 0) return;
  PutSomeOffsets<10>(bits, at, out);
  while (bits != 0) PutSomeOffsets<6>(bits, at, out);
}

template <Syntax kSyntax>
void IndexTextIn(std::string_view text, const TextFormat& format, TextIndex& index) {
  constexpr size_t kStretch = 16384;  // Room is made for this many bytes at a time.
  Classifier<kSyntax> classifier(text, format);
  bool fits = true;
  uint64_t lines = 0;
  for (size_t at = 0; at < text.size() && fits;) {
    const size_t stop = std::min(at + kStretch, text.size());
    auto count = static_cast<uint32_t>(index.ends.size());
    uint32_t* ends = index.ends.Room(stop - at + 10) - count;
    uint32_t* rows = index.rows.Room(stop - at + 1);
    uint32_t* unusual = index.unusual.Room(stop - at);
    for (; at < stop; at += kStep) {
      const Masks masks = classifier.Step(at);
      const uint64_t separators = masks.delimiters | masks.row_ends;
      PutOffsets(separators, at, ends + count);
      uint64_t row_ends = masks.row_ends;
      do {
        *rows = count + Count(separators & ThroughLowest(row_ends));
        rows += row_ends != 0;
        row_ends &= row_ends - 1;
      } while (row_ends != 0);
      for (uint64_t marks = masks.unusual; marks != 0;) {
        const uint64_t before = Lowest(marks) - 1;
        *unusual++ = count + Count(separators & before);
        marks &= ~ThroughLowest(separators & ~before);
      }
      count += Count(separators);
      lines += Count(masks.newlines);
    }
    index.ends.Resize(count);
    index.rows.Resize(rows - index.rows.data());
    index.unusual.Resize(unusual - index.unusual.data());
    fits = count - (index.rows.size() == 0 ? 0 : index.rows[index.rows.size() - 1]) <= kMostFields;
  }
  for (size_t i = 0; i < index.unusual.size() && index.unusual[i] < index.ends.size(); ++i) {
    index.ends[index.unusual[i]] |= TextIndex::kUnusual;
  }
  index.lines = lines;
  index.complete = fits;
}

}  // namespace

RowEnd FindRowEndHere(std::string_view text, const TextFormat& format, size_t least) {
  switch (format.syntax) {
    case Syntax::kQuoted:
      return FindRowEndIn<Syntax::kQuoted>(text, format, least);
    case Syntax::kEscaped:
      return FindRowEndIn<Syntax::kEscaped>(text, format, least);
    case Syntax::kPlain:
    case Syntax::kJsonLines:
      return FindRowEndIn<Syntax::kJsonLines>(text, format, least);
    default:
      return FindRowEndIn<Syntax::kJsonObjects>(text, format, least);
  }
}

void IndexTextHere(std::string_view text, const TextFormat& format, TextIndex& index) {
  switch (format.syntax) {
    case Syntax::kQuoted:
      return IndexTextIn<Syntax::kQuoted>(text, format, index);
    case Syntax::kEscaped:
      return IndexTextIn<Syntax::kEscaped>(text, format, index);
    case Syntax::kPlain:
      return IndexTextIn<Syntax::kPlain>(text, format, index);
    case Syntax::kJsonLines:
      return IndexTextIn<Syntax::kJsonLines>(text, format, index);
    default:
      return IndexTextIn<Syntax::kJsonObjects>(text, format, index);
  }
}

}  // namespace partload::format::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace partload::format {

HWY_EXPORT(FindRowEndHere);
HWY_EXPORT(IndexTextHere);

RowEnd FindRowEnd(std::string_view text, const TextFormat& format, size_t least) {
  return HWY_DYNAMIC_DISPATCH(FindRowEndHere)(text, format, least);
}

void IndexText(std::string_view text, const TextFormat& format, TextIndex& index) {
  index.ends.Resize(0);
  index.rows.Resize(0);
  index.unusual.Resize(0);
  HWY_DYNAMIC_DISPATCH(IndexTextHere)(text, format, index);
}

}  // namespace partload::format
#endif
