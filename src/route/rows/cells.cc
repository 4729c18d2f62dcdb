#include "route/rows/cells.h"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "base/native.h"

namespace partload::route {
namespace {

bool IsWordSize(size_t size) { return size <= 8 && std::has_single_bit(size); }

// Calls `action` with a zero of the signed integer type of that size.
template <typename Action>
void WithWord(size_t size, const Action& action) {
  if (size == 1) return action(int8_t{});
  if (size == 2) return action(int16_t{});
  if (size == 4) return action(int32_t{});
  action(int64_t{});
}

// `place` gives the row of the nth value.
template <typename Place>
void MoveCells(Strided<const char> from, Strided<char> to, size_t count, Place place) {
  if (!IsWordSize(to.size)) {
    for (size_t at = 0; at < count; ++at) {
      const char* const cell = from.first + place(at) * from.step;
      if (to.size == 16) {
        std::memcpy(to.first + at * to.step, cell, 16);
      } else {
        std::memcpy(to.first + at * to.step, cell, to.size);
      }
    }
    return;
  }
  WithWord(from.size, [&]<typename From>(From) {
    WithWord(to.size, [&]<typename To>(To) {
      // Copies, since a store through char* could change anything that is only referred to.
      const char* const source = from.first;
      char* const target = to.first;
      const size_t from_step = from.step;
      const size_t to_step = to.step;
      const Place row_of = place;
#pragma GCC unroll 4
      for (size_t at = 0, end = count; at < end; ++at) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): the sign is to be extended.
        Store(target + at * to_step, static_cast<To>(Load<From>(source + row_of(at) * from_step)));
      }
    });
  });
}

}  // namespace

size_t CellSizeFor(const char* values, size_t size, size_t count) {
  if (size == 1 || !IsWordSize(size)) return size;
  uint64_t changes = 0;  // The bits that differ from the one below them, in any value.
  WithWord(size, [&]<typename Word>(Word) {
    using Bits = std::make_unsigned_t<Word>;
    Bits found = 0;
    const auto add = [&](size_t at) {
      const auto value = Load<Bits>(values + at * sizeof(Bits));
      found |= static_cast<Bits>(value ^ (value << 1));
    };
    // A loop of known length is vectorised.
    constexpr size_t kRun = 64;
    size_t at = 0;
    for (; at + kRun <= count; at += kRun) {
      for (size_t i = 0; i < kRun; ++i) add(at + i);
    }
    for (; at < count; ++at) add(at);
    changes = found;
  });
  return std::bit_ceil(static_cast<size_t>(std::bit_width(changes) + 7) / 8);
}

void CopyCells(Strided<const char> from, Strided<char> to, size_t count) {
  MoveCells(from, to, count, [](size_t at) { return at; });
}

void GatherCells(Strided<const char> from, std::span<const uint32_t> rows, char* to, size_t size) {
  MoveCells(from, {to, size, size}, rows.size(),
            [numbers = rows.data()](size_t at) { return size_t{numbers[at]}; });
}

}  // namespace partload::route
