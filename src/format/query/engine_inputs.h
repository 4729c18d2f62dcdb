// The list of EngineInputs.
#pragma once

#include <memory>
#include <vector>

#include "format/context.h"
#include "format/query/engine_input.h"

namespace partload::format {

bool IsEngineInput(const Input& input);

// The arguments outlive the result.
std::unique_ptr<EngineInput> OpenEngineInput(const ReadContext& context, const Input& input,
                                             CheckedSelect& select);

// Runs in a worker, for the coordinator's Batcher.
std::vector<Slice> CutRanges(const ReadContext& context, const RangeRequest& request);

}  // namespace partload::format
