// What an Avro schema says about its values, and the engine does not hear.
#pragma once

#include <string_view>
#include <vector>

#include "types/block.h"

namespace partload::format {

// Gives the integers that count time their types, as types::kAvroTimes has them. `described` is
// what the engine makes of the file that starts with `header`. Throws kBadInput if that is damaged.
void RetypeAvroTimes(std::string_view header, std::vector<types::Field>& described);

}  // namespace partload::format
