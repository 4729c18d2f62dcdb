// Job files: any text is a job or is refused. The same bytes are also tried where the inner parsers
// sit, since a fuzzer would seldom find its way there.
#include <string>

#include "base/error.h"
#include "seatunnel/job_file.h"
#include "transform/transform.h"

namespace partload {
namespace {

template <typename Parse>
void MayBeRefused(const Parse& parse) {
  try {
    parse();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUsage) throw;
  }
}

void Try(char choice, const std::string& text) {
  const std::vector<std::string> sources = {
      "FakeSource { schema { fields { ",
      "FakeSource { schema { fields { a = int, m = \"map<date, bytes>\" } }\n",
      "LocalFile { path = p, file_format_type = text\n",
      "Kafka { bootstrap.servers = k, topic = t, format = text\n",
      "Jdbc { query = q, url = \"jdbc:mysql://"};
  const std::string sink = "\n}}\nsink { Clickhouse { host = h, database = d, table = t } }";
  const size_t way = static_cast<unsigned char>(choice) % (sources.size() + 3);
  if (way < sources.size()) {
    seatunnel::ParseJobFile("source { " + sources[way] + text + (way == 0 ? "\n}}" : "") + sink,
                            "f", {});
  } else if (way == sources.size()) {
    seatunnel::Variables variables = {{"a", "[1, 2]"}};
    MayBeRefused([&] { seatunnel::AddVariables(text, variables); });
    seatunnel::ParseJobFile(text, "f", variables);
  } else {
    const std::vector<ColumnDef> columns = {
        {"i", "Int32"},       {"s", "String"},
        {"f", "Float32"},     {"m", "Decimal(9, 2)"},
        {"t", "DateTime"},    {"d", "Date"},
        {"a", "Array(Int8)"}, {"r", "Tuple(x Int8, y Map(String, Bool))"}};
    const std::string query = way % 2 == 0 ? text : "select " + text + " as s from t";
    transform::TransformQuery("t", columns, {{.kind = "sql", .query = query}}, columns);
  }
}

}  // namespace
}  // namespace partload

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  if (size > 0) partload::MayBeRefused([&] { partload::Try(text[0], text.substr(1)); });
  return 0;
}
