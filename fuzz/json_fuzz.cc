// JSON: wherever the input is cut, the rows and the bad lines are the same.
#include "format/text/parse/simple_reader.h"
#include "format/text/text_format.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using Syntax = partload::format::TextFormat::Syntax;
  if (size < 2) return 0;
  constexpr Syntax kSyntaxes[] = {Syntax::kJsonLines, Syntax::kJsonObjects, Syntax::kJsonArray};
  const partload::format::TextFormat format{.syntax = kSyntaxes[data[0] % 3]};
  const std::string text(data + 2, data + size);
  PARTLOAD_CHECK(partload::format::ReadInRuns(text, format, 2, 1 + data[1]) ==
                 partload::format::ReadInRuns(text, format, 2, size));
  return 0;
}
