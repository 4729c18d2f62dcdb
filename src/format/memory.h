// How much memory reading may take, and the refusal of input that needs more.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/error.h"
#include "base/units.h"

namespace partload::format {

// Readers aim for blocks of at most this many bytes, as decoded.
constexpr uint64_t kBlockBytes = 8 * kMiB;

struct ReadMemory {
  // A block above this size is worth reading again in smaller ones.
  uint64_t LargestBlock() const;
  // What the engine may take to decode a file while the next stage is full of rows, and after
  // MakeRoom().
  uint64_t UsualDecodingBytes() const;
  uint64_t MostDecodingBytes() const;
  // Calls `make_room`. What that throws is final, and no fault of the input's.
  void MakeRoom() const;

  bool FitsRow(uint64_t bytes) const;
  // Both are kCheck with kMemoryLimitCode, and name the --memory that is needed. The second takes
  // the engine's error for a query that has reached its limit.
  Error RowRefusal(uint64_t bytes) const;
  Error DecodingRefusal(const Error& error) const;

  uint64_t spare_bytes = 1024 * kGiB;   // For rows, in all of the worker's stages.
  uint64_t reserved_bytes = 0;          // What a load needs besides.
  uint64_t building_bytes = 64 * kMiB;  // What the next stage needs in order to go on.
  std::function<void()> make_room;      // Has the next stage write out its rows; may be empty.
};

}  // namespace partload::format
