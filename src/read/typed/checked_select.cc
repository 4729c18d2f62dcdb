#include "read/typed/checked_select.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "read/source.h"
#include "read/typed/projection.h"
#include "read/typed/varint.h"

namespace partload::read {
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

bool HasFarYears(std::string_view version) {
  const std::vector<std::string> parts = Split(version, '.');
  if (parts.size() < 2) return false;
  return ParseUnsigned(parts[0]).value_or(0) * 100 + ParseUnsigned(parts[1]).value_or(0) >= 2607;
}

std::string_view TakeNativeString(std::string_view& bytes) {
  return TakeBytes(bytes, TakeVarint(bytes));
}

BadResultRow ParseProblem(std::string_view problem, uint64_t index,
                          const std::vector<types::Field>& fields, const TextTarget& target) {
  constexpr size_t kLongestValue = 100;
  const size_t first = problem.find('\n');
  const size_t second = problem.find('\n', first + 1);
  const types::Field& field = fields.at(ParseUnsigned(problem.substr(0, first)).value());
  std::string value(problem.substr(first + 1, second - first - 1));
  if (value.size() > kLongestValue) {
    size_t end = kLongestValue;
    while (end > 0 && (value[end] & 0xC0) == 0x80) --end;
    value = value.substr(0, end) + "...";
  }
  std::string type = field.type;
  for (const ColumnDef& column : target.columns) {
    if (column.name == field.name) type = column.type;
  }
  BadResultRow row{.index = index, .json = problem.substr(second + 1)};
  if (value == "null") {
    row.reason = fmt::format("column {}: NULL does not fit {}", field.name, type);
    row.hint = "make the column Nullable, or give it a DEFAULT";
  } else {
    row.reason = fmt::format("column {}: {} does not fit {}", field.name, value, type);
  }
  return row;
}

}  // namespace

TextTarget TargetOf(const Plan& plan) {
  return {plan.layout.target.columns,
          plan.layout.time_zone.empty() ? "UTC" : plan.layout.session_zone(), plan.read};
}

CheckedSelect::CheckedSelect(const engine::Engine& engine, TextTarget target,
                             std::string_view server_version, int threads)
    : engine_(engine),
      target_(std::move(target)),
      far_years_(HasFarYears(server_version)),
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

uint64_t CheckedSelect::Run(const Selection& selection, types::BlockSink& sink) {
  const Projection projection =
      Project(selection.sql, selection.columns, target_,
              {.rules = {.raw_dates = selection.raw_dates,
                         .integer_ticks = selection.integer_ticks,
                         .far_years = far_years_,
                         .skip_unknown = target_.options.skip_unknown_columns},
               .whole_rows = selection.whole_rows,
               .clamped_dates = selection.clamped_dates,
               .extras = selection.extras});
  std::string sql = projection.sql;
  if (selection.row_limit != 0) sql += fmt::format(" LIMIT {}", selection.row_limit);
  std::vector<std::string> settings;
  if (selection.in_order) settings.emplace_back("max_threads = 1");
  for (const auto& [name, value] : selection.settings) {
    settings.push_back(fmt::format("{} = {}", name, value));
  }
  if (!settings.empty()) sql += " SETTINGS " + Join(settings, ", ");
  uint64_t total = 0;
  std::string good;
  // Each piece is one Native block: the numbers of columns and rows, then each column in turn.
  connection_.Stream(sql, "Native", [&](std::string_view block, uint64_t) {
    std::string_view rest = block;
    const uint64_t columns = TakeVarint(rest);
    const uint64_t rows = TakeVarint(rest);
    if (selection.admit) selection.admit(rows, block.size());
    uint64_t kept = rows;
    if (projection.checked) {
      TakeNativeString(rest);
      TakeNativeString(rest);
      for (uint64_t i = 0; i < rows; ++i) {
        const std::string_view problem = TakeNativeString(rest);
        if (problem.empty()) continue;
        const BadResultRow row = ParseProblem(problem, total + i, projection.fields, target_);
        if (!selection.bad_row) {
          throw Error(ErrorKind::kBadInput, fmt::format("row {}: {}", row.index + 1, row.reason),
                      row.hint);
        }
        selection.bad_row(row);
        --kept;
      }
      good.clear();
      if (kept == rows) {
        PutVarint(good, columns - 1);
        PutVarint(good, rows);
        good += rest;
      } else if (kept > 0) {
        good = DropBadRows(block, projection.fields);
      }
      block = good;
    }
    if (kept > 0) sink.Append({projection.fields, kept, block});
    total += rows;
    if (selection.progress) selection.progress(total);
  });
  return total;
}

std::string CheckedSelect::DropBadRows(std::string_view block,
                                       const std::vector<types::Field>& fields) {
  if (!spare_) spare_.emplace(ConnectForSelects(engine_, 1, {}));
  const File file = MakeMemoryFile();
  file.Write(block);
  const std::string structure = fmt::format("{} String, {}", kProblemColumn, StructureOf(fields));
  return spare_->Query(
      fmt::format("SELECT * EXCEPT {0} FROM file('{1}', Native, {2}) WHERE empty({0})",
                  kProblemColumn, PathOfDescriptor(file.fd()), SqlString(structure)),
      "Native");
}

std::string StructureOf(const std::vector<types::Field>& fields) {
  std::vector<std::string> columns;
  columns.reserve(fields.size());
  for (const types::Field& field : fields)
    columns.push_back(SqlName(field.name) + " " + field.type);
  return Join(columns, ", ");
}

std::string PathOfDescriptor(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

}  // namespace partload::read
