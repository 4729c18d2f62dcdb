#include "format/typed/checked_select.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "format/text/binding.h"
#include "format/typed/varint.h"
#include "source/source.h"

namespace partload::format {
namespace {

constexpr std::string_view kSelectSettings =
    // Files keep their order, are described afresh, and are read in bounded memory.
    "parallelize_output_from_storages = 0, input_format_parquet_preserve_order = 1, "
    "schema_inference_use_cache_for_file = 0, use_cache_for_count_from_files = 0, "
    "use_parquet_metadata_cache = 0, input_format_parquet_memory_high_watermark = 67108864, "
    "input_format_parquet_prefer_block_bytes = 8388608, "
    "input_format_parquet_max_block_size = 16384, input_format_orc_row_batch_size = 16384, "
    "input_format_max_block_size_bytes = 8388608, storage_file_read_method = 'pread', "
    // Values arrive as they were written. The newer Arrow reader turns a NULL struct into zeros.
    "schema_inference_make_columns_nullable = 3, input_format_parquet_enable_json_parsing = 0, "
    "input_format_arrow_use_native_reader = 0, precise_float_parsing = 1, "
    "date_time_overflow_behavior = 'ignore', cast_keep_nullable = 0, "
    "short_circuit_function_evaluation = 'enable', compile_expressions = 0, "
    "allow_suspicious_low_cardinality_types = 1, allow_suspicious_fixed_string_types = 1, "
    "allow_suspicious_variant_types = 1, "
    // The text of a projection grows with the table's width.
    "max_query_size = 0, max_ast_elements = 10000000, max_expanded_ast_elements = 10000000, "
    "print_pretty_type_names = 0, describe_compact_output = 1, "
    // Rejected rows load again with the same values.
    "date_time_output_format = 'iso', output_format_json_quote_denormals = 1, "
    "output_format_json_quote_64bit_integers = 0, output_format_json_escape_forward_slashes = 0";

engine::Connection ConnectForSelects(const engine::Engine& engine, int threads,
                                     const Settings& settings) {
  engine::Connection connection = engine.Connect();
  connection.Execute(fmt::format("SET {0}, max_threads = {1}, max_parsing_threads = {1}",
                                 kSelectSettings, threads));
  for (const auto& [name, value] : settings) {
    connection.Execute(fmt::format("SET {} = {}", SqlName(name), SqlString(value)));
  }
  return connection;
}

BadResultRow ParseProblem(std::string_view problem, uint64_t index,
                          const std::vector<std::string>& names, const Target& target) {
  constexpr size_t kLongestValue = 100;
  const size_t first = problem.find('\n');
  const size_t second = problem.find('\n', first + 1);
  const std::string& name = names.at(ParseUnsigned(problem.substr(0, first)).value());
  std::string value(problem.substr(first + 1, second - first - 1));
  if (value.size() > kLongestValue) {
    size_t end = kLongestValue;
    while (end > 0 && (value[end] & 0xC0) == 0x80) --end;
    value = value.substr(0, end) + "...";
  }
  const std::string& type = std::ranges::find(target.columns, name, &ColumnDef::name)->type;
  BadResultRow row{.index = index, .json = problem.substr(second + 1)};
  if (value == "null") {
    row.reason = fmt::format("column {}: NULL does not fit {}", name, type);
    row.hint = types::ParseType(type).takes_brackets()
                   ? "give the column a DEFAULT"
                   : "make the column Nullable, or give it a DEFAULT";
  } else {
    row.reason = fmt::format("column {}: {} does not fit {}", name, value, type);
  }
  return row;
}

// Nothing is detected from typed input. Its strings have a decimal point unless --decimal differs.
types::Spelling SpellingOfStrings(const Target& target) {
  const std::string& mark = target.options.decimal;
  // Programs write 1.234 into typed files with a decimal point, so it is never read as 1234.
  types::Spelling spelling =
      SpellingOf({.decimal = mark == "," ? ',' : '.', .grouping = mark == "."}, target);
  spelling.time_zone = target.server_zone;
  return spelling;
}

// The inside of a Native block.
struct NativeColumns {
  const std::vector<types::Field>& fields;
  uint64_t rows;
  std::string_view bytes;
};

// Runs SELECT `what` over the rows for which `chosen` has a 1.
std::string SelectRows(engine::Connection& connection, const std::string& what,
                       const NativeColumns& columns, std::string_view chosen, const char* format) {
  types::Bytes head;
  types::PutVarint(columns.fields.size() + 1, head);
  types::PutVarint(columns.rows, head);
  types::PutString("__chosen", head);
  types::PutString("UInt8", head);
  const File file = source::MakeMemoryFile();
  for (const std::string_view bytes : {head.bytes(), chosen, columns.bytes}) file.Write(bytes);
  return connection.Query(fmt::format("SELECT {} FROM file('{}', Native, {}) WHERE __chosen", what,
                                      PathOfDescriptor(file.fd()),
                                      SqlString("__chosen UInt8, " + StructureOf(columns.fields))),
                          format);
}

}  // namespace

// Turns the blocks that a projection gives into the table's: parses their strings, reports their
// bad rows, and leaves those out.
class CheckedSelect::BlockChecker {
 public:
  BlockChecker(CheckedSelect& select, const Selection& selection, const Projection& projection)
      : select_(select),
        selection_(selection),
        projection_(projection),
        parser_(projection.unparsed, SpellingOfStrings(select.target_)),
        fields_(parser_.fields()) {
    if (rounds()) fields_.insert(fields_.begin(), {types::kRoundedField, "UInt32"});
    for (const UnparsedColumn& column : projection.unparsed) {
      given_fields_.push_back({column.name, column.given_type});
    }
    for (const types::Field& field : projection.fields) {
      given_fields_.push_back(field);
      fields_.push_back(field);
    }
  }

  void Pass(std::string_view native, types::BlockSink& sink) {
    const types::Block block = Check(native, total_);
    if (block.rows > 0) sink.Append(block);
    total_ += rows_;
    if (selection_.progress) selection_.progress(total_);
  }

  // With the bad ones.
  uint64_t total() const { return total_; }

 private:
  // `first` is the index of the block's first row. The result is valid until the next call.
  types::Block Check(std::string_view block, uint64_t first) {
    std::string_view rest = block;
    TakeVarint(rest);
    const uint64_t rows = TakeVarint(rest);
    rows_ = rows;
    uint64_t size = block.size();
    Admit(size);
    if (rows == 0 || (!projection_.checked && projection_.unparsed.empty())) {
      return {fields_, rows, block};
    }
    std::map<uint64_t, BadResultRow> bad = TakeProblems(rest, first);
    parsed_.Resize(0);
    types::PutVarint(fields_.size(), parsed_);
    types::PutVarint(rows, parsed_);
    const size_t head = parsed_.size();
    const size_t counts = rounds() ? MoveRoundedCounts(rest) : 0;
    const std::string_view given = rest;
    const auto grow = [&](uint64_t bytes) { Admit(size += bytes); };
    const RowFaults faults = parser_.Parse(rest, rows, grow, parsed_);
    for (const uint64_t row : parser_.rounded()) CountRounded(counts + row * sizeof(uint32_t));
    types::PutBytes(rest, parsed_);
    Admit(parsed_.size());
    AddFaults(faults, given, first, bad);
    if (bad.empty()) return {fields_, rows, parsed_.bytes()};

    std::string good(rows, 1);
    for (const auto& [index, row] : bad) {
      Report(row);
      good[index] = 0;
    }
    if (bad.size() == rows) return {fields_, 0, ""};
    kept_ = SelectRows(select_.Spare(), "* EXCEPT __chosen",
                       {fields_, rows, parsed_.bytes().substr(head)}, good, "Native");
    return {fields_, rows - bad.size(), kept_};
  }

  void Admit(uint64_t bytes) const {
    if (selection_.admit) selection_.admit(rows_, bytes);
  }

  bool rounds() const { return select_.target_.options.round; }

  // Moves the column types::kRoundedField to `parsed_`, and returns where its values start there.
  size_t MoveRoundedCounts(std::string_view& native) {
    types::PutString(TakeNativeString(native), parsed_);
    types::PutString(TakeNativeString(native), parsed_);
    const size_t start = parsed_.size();
    types::PutBytes(TakeBytes(native, rows_ * sizeof(uint32_t)), parsed_);
    return start;
  }

  void CountRounded(size_t offset) {
    uint32_t count = 0;
    std::memcpy(&count, &parsed_[offset], sizeof count);
    ++count;
    std::memcpy(&parsed_[offset], &count, sizeof count);
  }

  // The rows that the engine found bad, by their index in the block.
  std::map<uint64_t, BadResultRow> TakeProblems(std::string_view& native, uint64_t first) const {
    std::map<uint64_t, BadResultRow> bad;
    if (!projection_.checked) return bad;
    TakeNativeString(native);  // The column's name and type.
    TakeNativeString(native);
    for (uint64_t i = 0; i < rows_; ++i) {
      const std::string_view problem = TakeNativeString(native);
      if (problem.empty()) continue;
      bad[i] = ParseProblem(problem, first + i, projection_.names, select_.target_);
    }
    return bad;
  }

  // The engine saw nothing wrong with these rows, so it is only now asked to write them as JSON.
  void AddFaults(const RowFaults& faults, std::string_view given, uint64_t first,
                 std::map<uint64_t, BadResultRow>& bad) {
    const bool wants_json = selection_.whole_rows && !faults.empty();
    if (wants_json) {
      std::string chosen(rows_, 0);
      for (const auto& [index, fault] : faults) chosen[index] = 1;
      json_ = SelectRows(select_.Spare(), CastTo(projection_.row_json, "String"),
                         {given_fields_, rows_, given}, chosen, "RowBinary");
    }
    std::string_view json = json_;
    for (const auto& [index, fault] : faults) {
      bad.emplace(index, BadResultRow{first + index, fault.reason(), fault.hint(),
                                      wants_json ? TakeNativeString(json) : ""});
    }
  }

  void Report(const BadResultRow& row) const {
    if (selection_.bad_row) return selection_.bad_row(row);
    throw Error(ErrorKind::kBadInput, fmt::format("row {}: {}", row.index + 1, row.reason),
                row.hint);
  }

  CheckedSelect& select_;
  const Selection& selection_;
  const Projection& projection_;
  StringParser parser_;
  std::vector<types::Field> given_fields_;  // Without kProblemColumn.
  std::vector<types::Field> fields_;
  uint64_t rows_ = 0;  // Of the last block.
  uint64_t total_ = 0;
  types::Bytes parsed_;
  std::string kept_;
  std::string json_;
};

CheckedSelect::CheckedSelect(const engine::Engine& engine, Target target, int threads)
    : engine_(engine),
      target_(std::move(target)),
      connection_(ConnectForSelects(engine, threads, target_.options.settings)) {}

std::vector<types::Field> CheckedSelect::Describe(const std::string& source) {
  const std::string result = connection_.Query("DESCRIBE " + source, "RowBinary");
  std::vector<types::Field> fields;
  for (std::string_view rest = result; !rest.empty();) {
    const std::string_view name = TakeNativeString(rest);
    fields.push_back({std::string(name), std::string(TakeNativeString(rest))});
  }
  return fields;
}

Projection CheckedSelect::ProjectionOf(const Selection& selection) const {
  return Project(selection.sql, selection.columns, target_,
                 {.rules = {.raw_dates = selection.raw_dates,
                            .integer_ticks = selection.integer_ticks,
                            .far_years = target_.far_years,
                            .skip_unknown = target_.options.skip_unknown_columns,
                            .round = target_.options.round},
                  .whole_rows = selection.whole_rows,
                  .extras = selection.extras,
                  .carried = selection.carried,
                  .dictionaries = selection.dictionaries});
}

void CheckedSelect::RunOn(const Selection& selection, const Projection& projection,
                          const std::function<std::string_view()>& next, types::BlockSink& sink) {
  BlockChecker checker(*this, selection, projection);
  for (std::string_view native = next(); !native.empty(); native = next())
    checker.Pass(native, sink);
}

uint64_t CheckedSelect::Run(const Selection& selection, types::BlockSink& sink) {
  const Projection projection = ProjectionOf(selection);
  std::string sql = projection.sql;
  if (selection.row_limit != 0) sql += fmt::format(" LIMIT {}", selection.row_limit);
  std::vector<std::string> settings;
  if (selection.in_order) settings.emplace_back("max_threads = 1");
  for (const auto& [name, value] : selection.settings) {
    settings.push_back(fmt::format("{} = {}", name, value));
  }
  if (!settings.empty()) sql += " SETTINGS " + Join(settings, ", ");
  BlockChecker checker(*this, selection, projection);
  // Each piece is one Native block: the numbers of columns and rows, then each column in turn.
  connection_.Stream(sql, "Native",
                     [&](std::string_view native, uint64_t) { checker.Pass(native, sink); });
  return checker.total();
}

engine::Connection& CheckedSelect::Spare() {
  if (!spare_) spare_.emplace(ConnectForSelects(engine_, 1, {}));
  return *spare_;
}

std::string StructureOf(const std::vector<types::Field>& fields) {
  std::vector<std::string> columns;
  columns.reserve(fields.size());
  for (const types::Field& field : fields)
    columns.push_back(SqlName(field.name) + " " + field.type);
  return Join(columns, ", ");
}

std::string PathOfDescriptor(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

}  // namespace partload::format
