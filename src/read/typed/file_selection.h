// The SELECT that reads a file without the engine narrowing any value first.
#pragma once

#include <string>
#include <vector>

#include "read/typed/bundle.h"
#include "read/typed/checked_select.h"

namespace partload::read {

// The table function for the open file `fd`. Without `columns`, the engine infers them.
std::string FileFunction(int fd, const std::string& format,
                         const std::vector<types::Field>& columns = {});

// Whether an Arrow input that the engine describes so needs RelabelArrowDates().
bool HasArrowDate64(const std::vector<types::Field>& described);

// Sets what depends on the file, with `extras` for the origins' key=value folders. `small_pieces`
// says that its row groups or batches are too small to be worth a block each.
Selection SelectFile(int fd, const std::string& format, const std::vector<types::Field>& described,
                     const std::vector<Origin>& origins, bool small_pieces = false);

}  // namespace partload::read
