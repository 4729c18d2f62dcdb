// Type names: any text is a type or is refused.
#include "base/error.h"
#include "types/type.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    partload::types::ParseType({reinterpret_cast<const char*>(data), size});
  } catch (const partload::Error& error) {
    if (error.kind() != partload::ErrorKind::kUsage) throw;
  }
  return 0;
}
