#include "base/version.h"

namespace partload {

const char* Version() { return PARTLOAD_VERSION; }

}  // namespace partload
