#include "format/batch/read.h"

#include "format/batch/expressions.h"
#include "format/batch/rounding.h"
#include "format/batch/slices.h"
#include "format/batch/transforms.h"

namespace partload::format {

ReadCounts ReadBatch(const ReadContext& context, const Batch& batch, types::BlockSink& sink) {
  const ReadOptions& options = context.recipe.read;
  const bool plain = options.schema.empty() && options.transforms.empty();
  const auto read = options.has_expressions() ? ReadWithExpressions
                    : plain                   ? ReadSlices
                                              : ReadTransformed;
  if (!options.round) return read(context, batch, sink);
  RoundingCounter counter(sink);
  ReadCounts counts = read(context, batch, counter);
  counts.rounded_values = counter.values();
  return counts;
}

}  // namespace partload::format
