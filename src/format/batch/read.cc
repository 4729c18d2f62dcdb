#include "format/batch/read.h"

#include "format/batch/slices.h"
#include "format/batch/transforms.h"

namespace partload::format {

ReadCounts ReadBatch(const ReadContext& context, const Batch& batch, types::BlockSink& sink) {
  const ReadOptions& options = context.recipe.read;
  const bool plain = options.schema.empty() && options.transforms.empty();
  return plain ? ReadSlices(context, batch, sink) : ReadTransformed(context, batch, sink);
}

}  // namespace partload::format
