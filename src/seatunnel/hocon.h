// SeaTunnel's dialect of HOCON, of which JSON is a part. It differs from stock HOCON in that keys
// keep their order, "->" nests and a dot does not, and the plugins of a block are a list.
#pragma once

#include <string_view>

#include "seatunnel/node.h"
#include "seatunnel/variables.h"

namespace partload::seatunnel {

// Returns the root object, with variables replaced. A plugin written as `Name { ... }` inside
// `source`, `transform` or `sink` becomes a list item with a `plugin_name`, as in the JSON form.
// Throws kUsage with a position; no message quotes a value.
Node ParseHocon(std::string_view text, const Variables& variables);

}  // namespace partload::seatunnel
