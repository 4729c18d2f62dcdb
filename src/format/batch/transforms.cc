#include "format/batch/transforms.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/quote.h"
#include "base/text.h"
#include "format/batch/slices.h"
#include "format/tally.h"
#include "format/typed/checked_select.h"
#include "format/typed/typed_reader.h"
#include "source/folder_columns.h"
#include "transform/transform.h"
#include "types/type.h"

namespace partload::format {
namespace {

constexpr uint64_t kHeldBytes = 16 * kMiB;

const ColumnDef* ColumnNamed(const std::vector<ColumnDef>& columns, const std::string& name) {
  const auto found = std::ranges::find(columns, name, &ColumnDef::name);
  return found == columns.end() ? nullptr : &*found;
}

// How a declared column is read, and the SQL that then gives its value.
struct Decoding {
  std::string type;
  std::string sql;  // Empty if it is read as it is.
};

// In SeaTunnel's JSON, bytes are base64. In its text, elements are parted by control characters.
Decoding DecodingOf(const ColumnDef& column, const ReadOptions& options) {
  const std::string name = SqlName(column.name);
  const std::string text = "Nullable(String)";
  if (column.type == transform::kBytesType) {
    return {text, options.format == "JSONEachRow" ? "base64Decode(" + name + ")" : ""};
  }
  if (options.format != "CSV") return {column.type};
  const std::string pieces =
      fmt::format("if({0} IS NULL, [], splitByChar('\\x02', assumeNotNull({0})))", name);
  if (column.type.starts_with("Array"))
    return {text, "arrayMap(x -> nullIf(x, ''), " + pieces + ")"};
  if (!column.type.starts_with("Map")) return {column.type};
  return {text, fmt::format("mapFromArrays(arrayMap(x -> splitByChar('\\x03', x)[1], {0}), "
                            "arrayMap(x -> nullIf(splitByChar('\\x03', x)[2], ''), {0}))",
                            pieces)};
}

// Whether parsing a field straight into its column gives what going by its declared type gives.
// It does not for "007" as an int into a String, or for a float into a Float64.
bool ReadsDirectly(const ColumnDef& field, const ColumnDef& column, const ReadOptions& options) {
  if (!DecodingOf(field, options).sql.empty()) return false;
  const types::Type from = types::ParseType(field.type).bare();
  const types::Type to = types::ParseType(column.type).bare();
  if (from.kind == types::Kind::kFloat) return to.kind == from.kind && to.size <= from.size;
  return to.kind != types::Kind::kString || from.kind == to.kind ||
         field.type == transform::kBytesType;
}

bool NeedsEngine(const Recipe& recipe) {
  const ReadOptions& options = recipe.read;
  return !options.transforms.empty() || options.kafka.whole_message ||
         std::ranges::any_of(options.schema, [&](const ColumnDef& field) {
           const ColumnDef* column = ColumnNamed(recipe.layout.target.columns, field.name);
           return column != nullptr && !ReadsDirectly(field, *column, options);
         });
}

std::vector<ColumnDef> SourceColumns(const ReadContext& context, const Batch& batch) {
  std::vector<ColumnDef> columns = context.recipe.read.schema;
  for (const Slice& slice : batch.slices) {
    if (!columns.empty()) break;
    for (const types::Field& field : DescribeSlice(context, slice))
      columns.push_back({field.name, field.type});
  }
  if (columns.empty()) return columns;
  for (const Slice& slice : batch.slices) {
    for (const auto& folder : source::FolderColumns(slice.input, context.recipe.read)) {
      if (ColumnNamed(columns, folder.first) == nullptr)
        columns.push_back({folder.first, "Nullable(String)"});
    }
  }
  return columns;
}

// A timestamp that goes untouched into a column with a zone of its own is read in that zone.
void AdoptZones(std::vector<ColumnDef>& source, const Recipe& recipe) {
  for (const transform::Output& output :
       transform::CheckTransforms(source, recipe.read.transforms)) {
    const ColumnDef* column = ColumnNamed(recipe.layout.target.columns, output.name);
    const auto field = std::ranges::find(source, output.origin, &ColumnDef::name);
    if (column == nullptr || field == source.end() || field->type != "Nullable(DateTime64(6))")
      continue;
    const std::string zone = types::ParseType(column->type).bare().time_zone;
    if (!zone.empty()) field->type = "Nullable(DateTime64(6, " + SqlString(zone) + "))";
  }
}

// Gathers the source's blocks in a table of the engine's, and passes them on transformed.
class Transformer : public types::BlockSink {
 public:
  Transformer(const ReadContext& context, const Batch& batch, types::BlockSink& sink)
      : context_(context),
        sink_(sink),
        tally_(own_context_),
        worker_(context.engine, {.options = {.settings = transform::QuerySettings()}}, 1),
        connection_(worker_.connection()),
        label_(batch.slices[0].input.label + (batch.slices.size() > 1 ? " and others" : "")) {
    connection_.Execute("CREATE DATABASE " + database_ + " ENGINE = Memory");
    Target target = TargetOf(context.recipe);
    // These describe the input, and not what the transforms make of it.
    target.options.columns.clear();
    target.options.decimal.clear();
    target.options.date_format.clear();
    select_.emplace(context.engine, std::move(target), 1);
  }

  ~Transformer() override {
    insert_.reset();
    try {
      connection_.Execute("DROP DATABASE " + database_ + " SYNC");
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its tables go with the engine.
    }
  }

  // Returns the columns to read.
  std::vector<ColumnDef> Prepare(std::vector<ColumnDef> source) {
    std::vector<ColumnDef> stored;
    std::vector<types::Field> fields;
    std::vector<std::string> items;
    for (const ColumnDef& column : source) {
      const Decoding decoding = DecodingOf(column, context_.recipe.read);
      stored.push_back({column.name, decoding.type});
      fields.push_back({column.name, decoding.type});
      items.push_back((decoding.sql.empty() ? "" : decoding.sql + " AS ") + SqlName(column.name));
    }
    connection_.Execute(
        fmt::format("CREATE TABLE {}.rows ({}) ENGINE = Memory", database_, StructureOf(fields)));
    const std::string from = fmt::format("(SELECT {} FROM {}.rows)", Join(items, ", "), database_);
    const std::vector<types::Field> decoded = select_->Describe(from);
    for (size_t i = 0; i < source.size(); ++i) {
      if (source[i].type != transform::kBytesType) source[i].type = decoded[i].type;
    }
    query_ = transform::TransformQuery(from, source, context_.recipe.read.transforms,
                                       context_.recipe.layout.target.columns);
    Run([&] { result_fields_ = worker_.Describe("(" + query_ + ")"); });
    connection_.Execute(fmt::format("CREATE TABLE {}.result ({}) ENGINE = Memory", database_,
                                    StructureOf(result_fields_)));
    return stored;
  }

  void Append(const types::Block& block) override {
    if (insert_ && block.fields != fields_) Drain();
    if (!insert_) {
      fields_ = block.fields;
      std::vector<std::string> names;
      names.reserve(fields_.size());
      for (const types::Field& field : fields_) names.push_back(SqlName(field.name));
      insert_.emplace(connection_,
                      fmt::format("INSERT INTO {}.rows ({})", database_, Join(names, ", ")),
                      "Native");
    }
    insert_->Append(block.native);
    held_rows_ += block.rows;
    held_bytes_ += block.native.size();
    if (held_bytes_ >= kHeldBytes) Drain();
  }

  // Adds what it left out to the reader's counts.
  ReadCounts Finish(ReadCounts counts) {
    Drain();
    tally_.Finish();
    counts.filtered = filtered_;
    counts.rejected += tally_.counts().rejected;
    if (counts.rejected > context_.max_errors) {
      throw Error(ErrorKind::kBadInput,
                  label_ + ": there are more bad rows than --max-errors allows");
    }
    return counts;
  }

 private:
  static ReadContext RejectsApart(ReadContext context) {
    if (!context.rejects_dir.empty()) context.rejects_dir += "/_transformed";
    context.progress = nullptr;
    return context;
  }

  void Run(const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOther) throw;
      // The engine goes on to quote the translated query, which the user never wrote.
      std::string text = error.message();
      text.resize(std::min({text.size(), text.find(": while executing"), text.find(" In scope")}));
      if (const size_t at = text.find("Exception: "); at != std::string::npos)
        text.erase(0, at + 11);
      throw FinalError(Error(ErrorKind::kBadInput, label_ + ": the transform failed: " + text,
                             "guard the expression with CASE or WHERE, or mend the input",
                             error.server_code()));
    }
  }

  void Drain() {
    if (!insert_) return;
    insert_->Finish();
    insert_.reset();
    Run([&] { connection_.Execute("INSERT INTO " + database_ + ".result " + query_); });
    const auto reject = [&](const BadResultRow& row) {
      const Error problem(ErrorKind::kBadInput, label_ + ", after the transform: " + row.reason,
                          row.hint);
      tally_.Reject({label_, ".jsonl"}, std::string(row.json) + "\n", problem);
    };
    filtered_ += held_rows_ - select_->Run({.sql = "SELECT * FROM " + database_ + ".result",
                                            .columns = result_fields_,
                                            .bad_row = reject,
                                            .whole_rows = tally_.saves_rejects()},
                                           sink_);
    connection_.Execute("TRUNCATE TABLE " + database_ + ".rows");
    connection_.Execute("TRUNCATE TABLE " + database_ + ".result");
    held_rows_ = 0;
    held_bytes_ = 0;
  }

  const ReadContext& context_;
  const ReadContext own_context_ = RejectsApart(context_);
  types::BlockSink& sink_;
  Tally tally_;
  const std::string database_ = "transform_" + RandomHex(16);
  // The translated SQL and the checks need different settings. One thread keeps the rows in order.
  CheckedSelect worker_;
  engine::Connection& connection_;
  std::optional<CheckedSelect> select_;
  std::string label_;
  std::string query_;
  std::vector<types::Field> result_fields_;

  std::optional<engine::InsertStream> insert_;
  std::vector<types::Field> fields_;
  uint64_t held_rows_ = 0;
  uint64_t held_bytes_ = 0;
  uint64_t filtered_ = 0;
};

}  // namespace

Target DetectionTarget(const Recipe& recipe) {
  Target target = TargetOf(recipe);
  if (recipe.read.schema.empty()) return target;
  target.columns.clear();
  for (const ColumnDef& column : recipe.read.schema) {
    target.columns.push_back({column.name, DecodingOf(column, recipe.read).type});
  }
  return target;
}

ReadCounts ReadTransformed(const ReadContext& context, const Batch& batch, types::BlockSink& sink) {
  std::vector<ColumnDef> source = SourceColumns(context, batch);
  if (source.empty() || batch.slices.empty())
    return {};  // Only inputs without rows have no columns.

  Recipe recipe = context.recipe;
  const ReadContext inner = context.With(recipe);
  std::vector<ColumnDef>& columns = recipe.layout.target.columns;
  if (!NeedsEngine(context.recipe)) {
    // A key of the JSON that the schema lacks is not a field.
    std::erase_if(columns, [&](const ColumnDef& column) {
      return std::ranges::none_of(
          source, [&](auto& field) { return EqualsIgnoringCase(field.name, column.name); });
    });
    if (columns.empty())
      throw Error(ErrorKind::kUsage, "the table has none of the schema's fields");
    return ReadSlices(inner, batch, sink);
  }
  recipe.read.round = false;  // The schema says what the input holds; only results are rounded.
  AdoptZones(source, context.recipe);
  Transformer transformer(context, batch, sink);
  columns = transformer.Prepare(std::move(source));
  return transformer.Finish(ReadSlices(inner, batch, transformer));
}

}  // namespace partload::format
