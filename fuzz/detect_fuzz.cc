// Detection and then reading: any bytes give rows, bad rows or a refusal of the input.
#include "base/error.h"
#include "format/target.h"
#include "format/text/binding.h"
#include "format/text/detect/detect.h"
#include "format/text/parse/reader.h"
#include "source/byte_stream.h"

namespace partload::format {
namespace {

struct RowCounter : types::BlockSink {
  void Append(const types::Block& block) override { rows += block.rows; }
  uint64_t rows = 0;
};

void DetectAndRead(uint8_t choice, std::string_view text) {
  Target target{.columns = {{"id", "UInt8"}, {"name", "LowCardinality(String)", "DEFAULT", "'x'"}}};
  if ((choice & 1) != 0) target.columns.push_back({"day", "Nullable(Date)"});
  if ((choice & 2) != 0) target.columns.push_back({"n.price", "Decimal(9, 2)"});
  if ((choice & 4) != 0) target.columns.push_back({"t", "Tuple(a Array(Int8), b String)"});
  target.options = {.skip_unknown_columns = (choice & 8) != 0, .ragged_rows = (choice & 16) != 0};
  if ((choice & 32) != 0) target.options.nulls = {"-"};
  if ((choice & 64) != 0) target.options.encoding = "gbk";
  if ((choice & 128) != 0) {
    target.columns[0].type = "String";
    target.columns.push_back({"l.k", "Array(String)"});
    target.columns.push_back({"l.v", "Array(Nullable(DateTime64(3)))"});
  }
  source::MemoryStream memory(text);
  source::PeekStream input(memory);
  const TextSlice slice{"input", DetectText(input, "input", target)};
  ParseTextFormat(SerializeTextFormat(slice.format));

  RowCounter counter;
  uint64_t bad = 0;
  TextReader reader(target, {.bad_row = [&](const BadRow&) { ++bad; }}, counter);
  reader.ReadMessage(text, slice);
  reader.Read(input, slice);
  reader.Flush();
  PARTLOAD_CHECK(counter.rows + bad == reader.rows());
}

}  // namespace
}  // namespace partload::format

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    if (size > 0)
      partload::format::DetectAndRead(data[0], {reinterpret_cast<const char*>(data) + 1, size - 1});
  } catch (const partload::Error& error) {
    using partload::ErrorKind;
    if (error.kind() != ErrorKind::kBadInput && error.kind() != ErrorKind::kCheck) throw;
  }
  return 0;
}
