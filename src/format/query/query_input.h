// --query, as an EngineInput.
#pragma once

#include <memory>

#include "format/context.h"
#include "format/query/engine_input.h"

namespace partload::format {

// The arguments outlive the result. Throws kUsage if `context` lacks the query's text.
std::unique_ptr<EngineInput> OpenQuery(const ReadContext& context, CheckedSelect& select);

}  // namespace partload::format
