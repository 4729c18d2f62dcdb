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

// Sets `sql`, `columns`, `raw_dates`, and `extras` for the origins' key=value folders.
Selection SelectFile(int fd, const std::string& format, const std::vector<types::Field>& described,
                     const std::vector<Origin>& origins);

}  // namespace partload::read
