// CSV and TSV: the vectorised reader agrees with the simple one. Two bytes choose the dialect.
#include "format/text/parse/simple_reader.h"
#include "format/text/text_format.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using partload::format::TextFormat;
  if (size < 2) return 0;
  constexpr const char* kDelimiters[] = {",", "\t", " ", "||"};
  const TextFormat format{.syntax = static_cast<TextFormat::Syntax>(data[0] % 3),
                          .delimiter = kDelimiters[data[0] / 4 % 4],
                          .backslash_quotes = (data[0] & 16) != 0,
                          .newline = (data[0] & 32) != 0 ? '\r' : '\n'};
  const size_t width = 1 + data[0] / 64;
  const std::string text(data + 2, data + size);
  PARTLOAD_CHECK(partload::format::ReadInRuns(text, format, width, 1 + data[1] * 4) ==
                 partload::format::SimpleReader(text, format, width).result());
  return 0;
}
