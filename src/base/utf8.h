#pragma once

#include <string_view>

namespace partload {

// Whether it is valid UTF-8. Fast enough to call on all of an input.
bool IsUtf8(std::string_view text);

}  // namespace partload
