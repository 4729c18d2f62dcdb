// Takes Native blocks apart, by columns and by rows, without decoding their values.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "types/block.h"
#include "types/buffer.h"
#include "types/type.h"

namespace partload::types {

// Points into one Native block.
struct CutBlock {
  uint64_t rows = 0;
  std::vector<std::string_view> columns;  // Each starts with its name and its type.
};

class BlockCutter {
 public:
  // For blocks with these fields. Nothing if one has a type whose size only the engine knows, as
  // JSON and aggregate states do.
  static std::optional<BlockCutter> For(const std::vector<Field>& fields);

  // Gives the blocks of `native` that have rows.
  std::vector<CutBlock> Cut(std::string_view native) const;
  // Appends one column, with its name and type, of a block of only these rows. There is at least
  // one, and they ascend.
  void AppendRows(const CutBlock& block, size_t field, std::span<const uint32_t> rows,
                  Bytes& out) const;

 private:
  std::vector<Type> types_;
};

}  // namespace partload::types
