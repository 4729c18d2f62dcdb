// Gathers a column's values for one block, in the type that the table gets.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "format/typed/parquet/schema.h"
#include "types/buffer.h"
#include "types/type.h"

namespace partload::format {

// Views of pages have kPagePadding behind them. A call returns false if they are damaged, or if a
// value might not fit; then the block is of no use.
class PageValues {
 public:
  virtual ~PageValues() = default;

  // Forgets the dictionary, and the values so far.
  virtual void Clear() = 0;
  // Both take `count` values in the PLAIN encoding, where a bit is an Int32.
  virtual bool SetDictionary(std::string_view plain, size_t count) = 0;
  virtual bool AddPlain(std::string_view& plain, size_t count) = 0;
  virtual bool AddIndexed(std::span<const uint32_t> indexes) = 0;

  // Appends the values as a Native column does, and forgets them. If `nulls` is not empty, it has a
  // byte for each row, and those that have a 1 get the type's zero in place of a value.
  virtual void Write(std::string_view nulls, types::Bytes& out) = 0;
};

// Each is null unless it converts `from` to `to` just as Convert() does. Neither is Nullable.
std::unique_ptr<PageValues> NewNumberValues(const FlatColumn& column, const types::Type& from,
                                            const types::Type& to, bool far_years);
// It gives up on a block of more than `most_bytes`.
std::unique_ptr<PageValues> NewStringValues(const types::Type& to, uint64_t most_bytes);

}  // namespace partload::format
