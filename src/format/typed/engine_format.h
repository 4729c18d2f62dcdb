// What there is to know about a format that the engine decodes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/units.h"
#include "format/typed/piece_decoder.h"
#include "types/block.h"

namespace partload::format {

struct EngineFormat {
  std::string_view name;  // ClickHouse's.
  // See ConversionRules.
  bool raw_dates = true;
  bool integer_ticks = false;
  // The engine gives a block for each piece, however small. See Blocking::joined.
  bool block_per_piece = false;
  std::string_view last_bytes;  // A whole file ends in these.

  // For a format that keeps its schema in a footer: what a Bundle starts with, and what ends one of
  // `count` pieces, whose entries are joined in `entries`. Other bundles start with their schema.
  std::string_view first_bytes;
  std::string (*trailer)(std::string_view schema, uint64_t rows, uint64_t count,
                         std::string_view entries) = nullptr;

  // For a format of which the engine would misread some columns: whether a file that it describes
  // so has any, and the change to a copy of the file that prevents it.
  bool (*needs_mending)(const std::vector<types::Field>& described) = nullptr;
  void (*mend)(const File& file) = nullptr;

  // For a format whose schema says more than the engine hears: corrects the engine's description.
  void (*retype)(std::string_view schema, std::vector<types::Field>& described) = nullptr;

  // What the engine may take for each column that it reads, beyond its limit on memory.
  uint64_t uncounted_column_bytes = 32 * kKiB;
  // For a format with a footer: what decodes its pieces without the engine. It gives null for
  // columns that it cannot.
  std::unique_ptr<PieceDecoder> (*new_decoder)(const DecoderRequest& request) = nullptr;

  bool NeedsMending(const std::vector<types::Field>& described) const {
    return needs_mending != nullptr && needs_mending(described);
  }
};

}  // namespace partload::format
