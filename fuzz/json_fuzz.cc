// JSON: wherever the input is cut, the rows and the bad lines are the same.
#include "read/text/simple_reader.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using Syntax = partload::read::TextFormat::Syntax;
  if (size < 2) return 0;
  constexpr Syntax kSyntaxes[] = {Syntax::kJsonLines, Syntax::kJsonObjects, Syntax::kJsonArray};
  const partload::read::TextFormat format{.syntax = kSyntaxes[data[0] % 3]};
  const std::string text(data + 2, data + size);
  PARTLOAD_CHECK(partload::read::ReadInRuns(text, format, 2, 1 + data[1]) ==
                 partload::read::ReadInRuns(text, format, 2, size));
  return 0;
}
