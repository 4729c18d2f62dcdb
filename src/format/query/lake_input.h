// One snapshot of a Delta or Iceberg table, as an EngineInput. A slice is a run of its data files,
// in the order of their paths.
#pragma once

#include <memory>

#include "format/context.h"
#include "format/query/engine_input.h"

namespace partload::format {

// The arguments outlive the result.
std::unique_ptr<EngineInput> OpenLake(const ReadContext& context, const Input& input,
                                      CheckedSelect& select);

}  // namespace partload::format
