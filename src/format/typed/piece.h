#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "source/byte_stream.h"

namespace partload::format {

// Whole rows in one of the formats that can be joined: a row group, a record batch or a block.
struct Piece {
  std::string_view schema;  // For Parquet a footer, else what a file starts with.
  uint64_t rows = 0;
  // Its bytes: `before`, then `size` bytes from `body`, then `after`.
  std::string_view before;
  source::ByteStream* body = nullptr;
  uint64_t size = 0;
  std::string_view after;
  // Its entry in the footer, once it stands at `begin` in `file`. Empty if there is no footer.
  std::function<std::string(uint64_t begin, const File& file)> entry;

  // For a PieceDecoder: its entry in the input's own footer, where `body` starts in the input, and
  // the input if that is a local file.
  std::string_view metadata;
  uint64_t begin = 0;
  const File* file = nullptr;
};

// Takes each piece in turn, and reads its body. Returns false to stop.
using PieceSink = std::function<bool(const Piece&)>;

}  // namespace partload::format
