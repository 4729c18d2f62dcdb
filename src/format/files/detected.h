// What detection found out about an input. It travels with each slice.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "format/text/text_format.h"

namespace partload::format {

struct Detected {
  std::string format;  // Format::Traits::name
  std::string compression;
  TextFormat text;
  // Set in slices of Parquet whose `begin` and `end` count row groups.
  bool row_groups = false;
  uint64_t next_line = 1;  // Of text: the line at the slice's end, where cutting goes on.
};

// For Slice::detected.
std::string SerializeDetected(const Detected& detected);
Detected ParseDetected(std::string_view json);

// "gzip, CSV, semicolons, header"
std::string Describe(const Detected& detected);

}  // namespace partload::format
