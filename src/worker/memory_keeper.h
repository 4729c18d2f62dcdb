#pragma once

#include <cstdint>
#include <thread>

#include "engine/engine.h"

namespace partload::worker {

// The engine keeps what it has freed for some seconds, which is faster, but can be hundreds of MiB.
// While a MemoryKeeper exists, that is given back whenever the process grows past `most_bytes`.
class MemoryKeeper {
 public:
  // Nothing else may call `engine`.Purge() meanwhile.
  MemoryKeeper(engine::Engine& engine, uint64_t most_bytes);

 private:
  std::jthread thread_;
};

}  // namespace partload::worker
