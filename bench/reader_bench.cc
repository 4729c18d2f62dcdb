// The text readers against the engine's own parsers: one thread each, on the same files, in turn.
//
//   reader_bench [ROWS [LINEITEM.sql]]    generates its workloads
//   reader_bench FILE 'COLUMNS'           measures a CSV file without a header
//
// Prints a JSON object for each workload, with median CPU seconds. Fails unless both read the same
// rows. The wide and the log workloads get as many rows as make a file of about the same size.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <ctime>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "engine/engine.h"
#include "format/target.h"
#include "format/text/binding.h"
#include "format/text/detect/detect.h"
#include "format/text/parse/reader.h"
#include "source/byte_stream.h"

namespace partload {
namespace {

constexpr int kRounds = 3;

struct Workload {
  std::string name;
  std::string format;
  std::string structure;
  std::string select;
};

class FileStream : public source::ByteStream {
 public:
  explicit FileStream(const std::string& path) : file_(File::OpenToRead(path)) {}
  size_t Read(char* buffer, size_t size) override { return file_.Read(buffer, size); }

 private:
  File file_;
};

// Writes blocks to a file, or drops them without one.
class FileSink : public types::BlockSink {
 public:
  explicit FileSink(File file = File()) : file_(std::move(file)) {}
  void Append(const types::Block& block) override {
    if (file_.fd() >= 0) file_.Write(block.native);
  }

 private:
  File file_;
};

Workload Lineitem(const std::string& sql, const std::string& format, uint64_t rows) {
  const size_t open = sql.find('(', sql.find("CREATE TABLE"));
  const size_t select = sql.find("\nSELECT");
  return {"lineitem", format, sql.substr(open + 1, sql.find(") ENGINE") - open - 1),
          fmt::format("{} FROM numbers({})", sql.substr(select, sql.find("FROM numbers") - select),
                      rows)};
}

Workload Wide(uint64_t rows) {
  constexpr std::pair<const char*, const char*> kKinds[] = {
      {"UInt32", "h % 1000000"},
      {"Int64", "toInt64(h % 2000000000000) - 1000000000000"},
      {"Float64", "h % 10000000 / 1000"},
      {"String", "substring(hex(h), 1, 4 + h % 12)"},
      {"DateTime", "toDateTime(1700000000 + h % 30000000)"},
      {"Nullable(Int32)", "if(h % 10 = 0, NULL, h % 100000)"},
      {"LowCardinality(String)", "concat('tag', toString(h % 50))"},
      {"Decimal(18, 4)", "toDecimal64(h % 100000000, 4) / 10000"},
      {"UInt8", "h % 200"},
      {"Date", "toDate(19000 + h % 1000)"}};
  std::vector<std::string> columns;
  std::vector<std::string> values;
  for (size_t i = 0; i < 100; ++i) {
    const auto& [type, value] = kKinds[i % std::size(kKinds)];
    columns.push_back(fmt::format("c{} {}", i, type));
    values.push_back(
        fmt::format("arrayMap(h -> {}, [cityHash64(number, {})])[1] AS c{}", value, i, i));
  }
  return {"wide", "CSV", Join(columns, ", "),
          fmt::format("SELECT {} FROM numbers({})", Join(values, ", "), rows)};
}

Workload Logs(uint64_t rows) {
  return {"logs", "CSV",
          "ts DateTime64(3), level LowCardinality(String), trace UUID, message String",
          fmt::format(R"(WITH cityHash64(number) AS h
              SELECT fromUnixTimestamp64Milli(toInt64(1700000000000 + number * 7)) AS ts,
                     ['INFO', 'WARN', 'ERROR'][h % 3 + 1] AS level,
                     reinterpretAsUUID(MD5(toString(h))) AS trace,
                     concat(if(h % 5 = 0, 'request "GET /a" failed,\n', 'served '),
                            repeat(concat(hex(h), ' lorem ipsum dolor, '), 5 + h % 40)) AS message
              FROM numbers({}))",
                      rows)};
}

void ReadWithOurs(const std::string& path, const Workload& workload, FileSink sink) {
  format::Target target;
  for (const std::string& column : SplitSqlList(workload.structure)) {
    target.columns.push_back(
        {column.substr(0, column.find(' ')), column.substr(column.find(' ') + 1)});
  }
  FileStream file(path);
  source::PeekStream input(file);
  const format::TextSlice slice{path, format::DetectText(input, path, target)};
  format::TextReader reader(target, {}, sink);
  reader.Read(input, slice);
  reader.Flush();
}

template <typename Work>
double CpuSeconds(Work work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// Of the file at `text`; if that is empty, of one that it generates.
void Measure(engine::Connection& connection, const Workload& workload, std::string text = "") {
  const TempDir folder;
  const std::string native = folder.path() + "/native";
  const auto table = [&](const std::string& path, const std::string& format) {
    return fmt::format("file({}, {}, {})", SqlString(path), format, SqlString(workload.structure));
  };
  if (text.empty()) {
    text = folder.path() + "/text";
    connection.Execute(
        fmt::format("INSERT INTO FUNCTION {} {}", table(text, workload.format), workload.select));
  }

  ReadWithOurs(text, workload, FileSink(File::Create(native)));
  const std::string digest = "SELECT count(), sum(cityHash64(toString(tuple(*)))) FROM ";
  const std::string expected = connection.Query(digest + table(text, workload.format));
  if (connection.Query(digest + table(native, "Native")) != expected) {
    throw Error(ErrorKind::kMismatch,
                fmt::format("{} as {}: the rows differ", workload.name, workload.format));
  }

  std::vector<double> ours;
  std::vector<double> engines;
  for (int round = 0; round < kRounds; ++round) {
    ours.push_back(CpuSeconds([&] { ReadWithOurs(text, workload, FileSink()); }));
    engines.push_back(CpuSeconds([&] {
      connection.Query(
          fmt::format(
              "SELECT * FROM {} SETTINGS max_threads = 1, input_format_parallel_parsing = 0",
              table(text, workload.format)),
          "Null");
    }));
  }
  fmt::print(R"({{"workload": "{}", "format": "{}", "rows": {}, "bytes": {}, )"
             R"("reader_cpu_seconds": {:.3f}, "engine_cpu_seconds": {:.3f}, "ratio": {:.1f}}})"
             "\n",
             workload.name, workload.format, expected.substr(0, expected.find('\t')),
             File::OpenToRead(text).Size(), Median(ours), Median(engines),
             Median(engines) / Median(ours));
  std::fflush(stdout);
}

void Run(const std::vector<std::string>& arguments) {
  const TempDir folder;
  const engine::Engine engine({.path = folder.path()});
  engine::Connection connection = engine.Connect();
  const uint64_t rows = arguments.empty() ? 8'000'000 : ParseUnsigned(arguments[0]).value_or(0);
  if (rows == 0 && arguments.size() == 2)
    return Measure(connection, {"file", "CSV", arguments[1]}, AbsolutePath(arguments[0]));
  if (rows < 100) throw Error(ErrorKind::kUsage, "takes [ROWS [LINEITEM.sql]], or FILE 'COLUMNS'");
  const std::string sql =
      ReadFile(arguments.size() > 1 ? arguments[1] : "../shared/data/lineitem.sql");
  for (const char* format : {"CSV", "TSV", "JSONEachRow"})
    Measure(connection, Lineitem(sql, format, rows));
  Measure(connection, Wide(rows / 8));
  Measure(connection, Logs(rows / 8));
}

}  // namespace
}  // namespace partload

int main(int argc, char** argv) {
  try {
    partload::Run({argv + 1, argv + argc});
    return 0;
  } catch (...) {
    fmt::print(stderr, "reader_bench: {}\n", partload::CurrentError().message());
    return 1;
  }
}
