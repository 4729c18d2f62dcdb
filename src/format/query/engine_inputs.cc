#include "format/query/engine_inputs.h"

#include "format/query/lake_input.h"
#include "format/query/query_input.h"
#include "source/lake/tables.h"
#include "source/query.h"
#include "source/source.h"

namespace partload::format {

bool IsEngineInput(const Input& input) { return source::IsQuery(input) || source::IsLake(input); }

std::unique_ptr<EngineInput> OpenEngineInput(const ReadContext& context, const Input& input,
                                             CheckedSelect& select) {
  return source::IsLake(input) ? OpenLake(context, input, select) : OpenQuery(context, select);
}

std::vector<Slice> CutRanges(const ReadContext& context, const RangeRequest& request) {
  CheckedSelect select(context.engine, TargetOf(context.recipe), context.threads);
  const std::unique_ptr<EngineInput> input = OpenEngineInput(context, request.done.input, select);
  try {
    return input->Cut(request);
  } catch (const Error& error) {
    throw source::Labelled(input->Explain(error), request.done.input.label);
  }
}

}  // namespace partload::format
