#include "format/query/engine_inputs.h"

#include "format/query/query_input.h"
#include "source/query.h"
#include "source/source.h"

namespace partload::format {

bool IsEngineInput(const Input& input) { return source::IsQuery(input); }

std::unique_ptr<EngineInput> OpenEngineInput(const ReadContext& context, const Input& /*input*/,
                                             CheckedSelect& select) {
  return OpenQuery(context, select);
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
