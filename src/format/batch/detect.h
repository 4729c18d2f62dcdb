// What kind of file an input is.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "format/target.h"
#include "format/text/text_format.h"
#include "plan/batch.h"
#include "source/decoded_stream.h"

namespace partload::format {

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
Detected Detect(source::DecodedStream& stream, const Input& input, const Target& target);

// Whether a worker with several threads reads this input about as fast as several workers would.
// Not so for one that comes over the network, or that takes one thread long to decode.
bool SuitsThreads(const Input& input, const ReadOptions& options);

// Throws kUsage unless `name` is empty, or a --format that can be read.
void CheckFormatName(std::string_view name);

// For Slice::detected.
std::string SerializeDetected(const Detected& detected);
Detected ParseDetected(std::string_view json);

// "gzip, CSV, semicolons, header"
std::string Describe(const Detected& detected);

}  // namespace partload::format
