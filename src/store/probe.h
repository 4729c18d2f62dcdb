// The directory that the precheck makes in detached/, to see whether the server lists it.
#pragma once

#include <string>

namespace partload::store {

// A new name, which tells whose process made it.
std::string ProbeName();

// Whether it is the name of a probe whose process, on this machine, was killed before removing it.
bool IsAbandonedProbe(const std::string& name);

}  // namespace partload::store
