// The file formats that can be read.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "format/files/format.h"

namespace partload::format {

// In the order in which they are tried. The last is text, which recognizes anything.
const std::vector<std::unique_ptr<Format>>& Formats();

const Format& FormatByContent(std::string_view start);
// Throws kCheck for a format that only a later version of partload has.
const Format& FormatOf(const Detected& detected);

}  // namespace partload::format
