// The JSON form of plans, batches and manifests. Journals and users store it, so a field may be
// added, with a default, but never renamed or given another meaning.
#pragma once

#include <string>
#include <string_view>

namespace partload {

// One line. Defined for the types at the end of json.cc. A Job leaves out its secrets and inputs.
template <typename T>
std::string ToJson(const T& value);

// Throws kUsage if `text` is malformed, or was written in a later format version.
template <typename T>
T FromJson(std::string_view text);

}  // namespace partload
