#include "format/batch/rounding.h"

#include <cstring>

#include "format/typed/varint.h"

namespace partload::format {

void RoundingCounter::Append(const types::Block& block) {
  if (block.fields[0].name != types::kRoundedField) return sink_.Append(block);
  std::string_view rest = block.native;
  const uint64_t columns = TakeVarint(rest);
  const uint64_t rows = TakeVarint(rest);
  PARTLOAD_CHECK(rows == block.rows);  // The readers give one Native block at a time.
  TakeNativeString(rest);
  TakeNativeString(rest);
  for (uint64_t row = 0; row < rows; ++row) {
    uint32_t count = 0;
    std::memcpy(&count, TakeBytes(rest, sizeof count).data(), sizeof count);
    values_ += count;
  }
  native_.clear();
  PutVarint(native_, columns - 1);
  PutVarint(native_, rows);
  native_ += rest;
  sink_.Append({{block.fields.begin() + 1, block.fields.end()}, rows, native_});
}

}  // namespace partload::format
