// Avro schemas: any text gives types or a refusal.
#include "base/error.h"
#include "format/typed/framing/avro_schema.h"
#include "format/typed/varint.h"
#include "types/type.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace partload;
  std::string header =
      "Obj\x01\x02\x16"
      "avro.schema";
  format::PutZigzag(header, static_cast<int64_t>(size));
  header.append(data, data + size);
  std::vector<types::Field> fields = {{"a", "Nullable(Int64)"},
                                      {"b", "Tuple(a Array(Int32), b Map(String, Int64))"}};
  try {
    format::RetypeAvroTimes(header, fields);
  } catch (const Error& error) {
    PARTLOAD_CHECK(error.kind() == ErrorKind::kBadInput);
  }
  for (const types::Field& field : fields) types::ParseType(field.type);
  return 0;
}
