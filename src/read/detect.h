// What kind of file an input is.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "plan/batch.h"
#include "read/decoded_stream.h"
#include "read/text/text.h"

namespace partload::read {

struct Detected {
  // ClickHouse's name for a format that the engine reads: "Parquet", "ORC", "Arrow", "ArrowStream",
  // "Avro" or "Native". Empty for text.
  std::string format;
  std::string compression;
  TextFormat text;
  // Set in slices of Parquet whose `begin` and `end` count row groups.
  bool row_groups = false;
  uint64_t next_line = 1;  // Of text: the line at the slice's end, where cutting goes on.
};

// Goes by content, and consumes nothing. `stream` stands at the start of `input`.
Detected Detect(DecodedStream& stream, const Input& input, const TextTarget& target);

// Throws kUsage unless `name` is empty, or a --format that can be read.
void CheckFormatName(std::string_view name);

// For Slice::detected.
std::string SerializeDetected(const Detected& detected);
Detected ParseDetected(std::string_view json);

// "gzip, CSV, semicolons, header"
std::string Describe(const Detected& detected);

}  // namespace partload::read
