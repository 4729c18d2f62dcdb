#include "format/batch/transforms.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/quote.h"
#include "base/text.h"
#include "format/batch/expressions.h"
#include "format/batch/slices.h"
#include "format/batch/transformer.h"
#include "source/folder_columns.h"
#include "transform/transform.h"
#include "types/type.h"

namespace partload::format {
namespace {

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

// Sets the transformer to work on the source's fields, and returns the columns to read.
std::vector<ColumnDef> UseTransforms(std::vector<ColumnDef> source, const Recipe& recipe,
                                     Transformer& transformer) {
  std::vector<ColumnDef> stored;
  Rewrite rewrite;
  std::vector<std::string> items;
  for (const ColumnDef& column : source) {
    const Decoding decoding = DecodingOf(column, recipe.read);
    stored.push_back({column.name, decoding.type});
    rewrite.stored.push_back({column.name, decoding.type});
    items.push_back((decoding.sql.empty() ? "" : decoding.sql + " AS ") + SqlName(column.name));
  }
  const std::string select = "SELECT " + Join(items, ", ") + " FROM ";
  const std::vector<types::Field> decoded =
      transformer.Describe(select + "null(" + SqlString(StructureOf(rewrite.stored)) + ")");
  for (size_t i = 0; i < source.size(); ++i) {
    if (source[i].type != transform::kBytesType) source[i].type = decoded[i].type;
  }
  rewrite.select = transform::TransformQuery("(" + select + transformer.rows() + ")", source,
                                             recipe.read.transforms, recipe.layout.target.columns);
  transformer.Use([rewrite](const std::vector<types::Field>& /*fields*/) { return rewrite; });
  return stored;
}

}  // namespace

Target DetectionTarget(const Recipe& recipe) {
  if (recipe.read.has_expressions()) return TargetForExpressions(recipe);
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
  Transformer transformer(
      context, batch,
      {"the transform", "guard the expression with CASE or WHERE, or mend the input"}, sink);
  columns = UseTransforms(std::move(source), context.recipe, transformer);
  return transformer.Finish(ReadSlices(inner, batch, transformer));
}

}  // namespace partload::format
