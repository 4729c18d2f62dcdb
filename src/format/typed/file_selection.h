// The SELECT that reads a file without the engine narrowing any value first.
#pragma once

#include <string>
#include <vector>

#include "format/typed/bundle.h"
#include "format/typed/checked_select.h"

namespace partload::format {

// The table function for the open file `fd`. Without `columns`, the engine infers them.
std::string FileFunction(int fd, const EngineFormat& format,
                         const std::vector<types::Field>& columns = {});

// How the engine's blocks are made larger or smaller than the file's own.
struct Blocking {
  bool joined = false;     // Its row groups or batches are too small to be worth a block each.
  uint64_t most_rows = 0;  // In a block; 0 leaves them as they are. It overrides `joined`.
  uint64_t skipped = 0;    // Rows at the start to leave out; only with `most_rows`.
};

// Sets what depends on the file, with `extras` for the origins' key=value folders.
Selection SelectFile(int fd, const EngineFormat& format, const std::vector<types::Field>& described,
                     const std::vector<Origin>& origins, const Blocking& blocking = {});

}  // namespace partload::format
