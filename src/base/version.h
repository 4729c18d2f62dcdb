#pragma once

namespace partload {

// The release number, such as "0.1.0".
const char* Version();

}  // namespace partload
