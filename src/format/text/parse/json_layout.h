// Most JSON rows differ from the one before only in their values. Such a row needs no general
// parser: what stands between its values is compared, and is known to be valid.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "types/value.h"

namespace partload::format {

struct JsonLayout {
  // What stands before each value, such as `,"id":`, and then the row's end. Padded.
  std::string gaps;
  std::vector<uint32_t> gap_sizes;
};

// Whether `row`, which is padded and valid UTF-8, has the layout, with no brackets among its
// values. If so it fills `values`. A string that still has its escapes is given as kField.
bool MatchJsonLayout(std::string_view row, const JsonLayout& layout, types::Value* values);

}  // namespace partload::format
