// Turns a chunk of rows into checked values.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "format/text/binding.h"
#include "format/text/scan.h"
#include "types/block_writer.h"

namespace partload::format {

struct ParsedChunk {
  struct Reject {
    std::string_view raw;  // Points into the chunk.
    types::Fault fault;
  };

  uint64_t rows = 0;  // Rejects included.
  std::vector<Reject> rejects;

  bool array_closed = false;  // The last thing in the chunk is the ] of a JSON array.
};

// One thread uses it at a time. It works on tiles: rows that fit the first-level cache together,
// and are parsed a column at a time. A tile with a fault is parsed again, row by row.
class RowParser {
 public:
  virtual ~RowParser() = default;
  // Gives `writer`, made for the binding, up to `row_limit` rows of `text`, which is padded. What
  // follows the last whole row is a reject. The input ends with the `last` text.
  virtual ParsedChunk Parse(std::string_view text, const TextIndex& index, bool last,
                            uint64_t row_limit, types::BlockWriter& writer) = 0;
};

// The arguments outlive the result.
std::unique_ptr<RowParser> NewDelimitedParser(const TextBinding& binding, const Target& target);
std::unique_ptr<RowParser> NewJsonParser(const TextBinding& binding, const Target& target);

constexpr size_t kMostTileRows = 256;

inline size_t TileRows(size_t bytes, size_t rows) {
  return std::clamp<size_t>(20000 * rows / (bytes + 1), 32, kMostTileRows);
}

}  // namespace partload::format
