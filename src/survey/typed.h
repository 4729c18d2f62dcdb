// Columns whose types the input declares.
#pragma once

#include <string>
#include <vector>

#include "format/context.h"
#include "model/batch.h"

namespace partload::survey {

// A type that holds the values of all of these.
std::string CommonType(const engine::Engine& engine, const std::vector<std::string>& types);

// Writers of Parquet and the like make nearly every column Nullable, and none LowCardinality. This
// reads the rows, and corrects both in those of `columns` that have a plain type. Returns false if
// the context's row limit stopped it; then what was Nullable stays so.
bool FitTypesToRows(const format::ReadContext& context, const Batch& batch,
                    std::vector<ColumnDef>& columns);

}  // namespace partload::survey
