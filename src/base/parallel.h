#pragma once

#include <cstddef>
#include <functional>

namespace partload {

// Calls task(0) to task(count - 1) on up to `threads` threads, the caller's included. Every task
// runs even if one throws; then the failure with the lowest index is rethrown.
void InParallel(size_t count, const std::function<void(size_t)>& task, size_t threads = 16);

}  // namespace partload
