// Values: what a fast path takes, the general parser takes too, as the same value. A refused value
// leaves nothing behind. Two bytes choose the type and the spelling.
#include "base/error.h"
#include "types/dictionary.h"
#include "types/new_column.h"

namespace partload::types {
namespace {

constexpr const char* kTypeNames[] = {"Int8",
                                      "UInt16",
                                      "Int32",
                                      "Int64",
                                      "UInt64",
                                      "Int128",
                                      "UInt256",
                                      "Float32",
                                      "Float64",
                                      "BFloat16",
                                      "Bool",
                                      "Decimal(9, 2)",
                                      "Decimal(18, 18)",
                                      "Decimal(38, 10)",
                                      "Decimal(76, 30)",
                                      "Date",
                                      "Date32",
                                      "DateTime('Europe/Berlin')",
                                      "DateTime64(3)",
                                      "DateTime64(9, 'America/Sao_Paulo')",
                                      "Time64(3)",
                                      "UUID",
                                      "IPv4",
                                      "IPv6",
                                      "Enum8('a' = 1, '2' = 3)",
                                      "FixedString(3)",
                                      "Nullable(String)",
                                      "Array(Array(Nullable(Int8)))",
                                      "Map(String, Tuple(a Date, b Array(Float32)))",
                                      "Variant(Array(UInt8), Date, String, UInt8)",
                                      "Dynamic",
                                      "Map(String, Nullable(Int8))",
                                      "Array(DateTime64(6))",
                                      "Nullable(Enum8('NA' = 1))",
                                      "JSON(a.b UInt8)"};

std::string Written(const Column& column) {
  Bytes out;
  column.Write(out);
  return std::string(out.bytes());
}

void CheckValue(const Type& type, uint8_t choice, std::string_view text) {
  constexpr const char* kDateFormats[] = {"", "%d/%m/%y %I:%M:%S.%f %p %z", "%s", "%Y-%d-%m"};
  const Spelling spelling{.decimal = "\0.,."[choice % 4],
                          .grouping = (choice & 4) != 0,
                          .date_format = kDateFormats[choice / 8 % 4],
                          .unknown_mark = static_cast<UnknownMark>(choice / 64 % 3),
                          .separators = choice >= 192 ? "\x02\x03\x04" : ""};
  const auto fast = NewColumn(type, spelling);
  const auto general = NewColumn(type, spelling);
  Bytes scratch;
  const std::string_view padded = Padded(text, scratch);
  const bool taken = fast->AppendUsual(&padded, 1) == 1;
  const Fault fault = general->Append(
      {(choice & 32) != 0 && !taken ? Value::Form::kToken : Value::Form::kField, text});
  if (fault) general->Truncate(0);
  PARTLOAD_CHECK(general->size() == (fault ? 0 : 1));
  if (fault) PARTLOAD_CHECK(Written(*general).empty());
  if (taken) PARTLOAD_CHECK(Written(*fast) == Written(*general));
}

}  // namespace
}  // namespace partload::types

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace types = partload::types;
  if (size < 2) return 0;
  types::CheckValue(types::ParseType(types::kTypeNames[data[0] % std::size(types::kTypeNames)]),
                    data[1], {reinterpret_cast<const char*>(data) + 2, size - 2});
  return 0;
}
