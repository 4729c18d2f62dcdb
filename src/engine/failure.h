#pragma once

#include <string_view>

#include "base/error.h"

namespace partload::engine {

// The error for one of the engine's messages, with its code. It is kTemporary, with a hint that
// names the limit, if the system ran short of something; otherwise kOther.
Error EngineError(std::string_view message);

}  // namespace partload::engine
