// PostgreSQL, as a Database.
#pragma once

#include <memory>

#include "format/query/database.h"

namespace partload::format {

// `link` outlives the result.
std::unique_ptr<Database> NewPostgres(const DatabaseLink& link);

}  // namespace partload::format
