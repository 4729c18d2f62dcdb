#include "seatunnel/schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/quote.h"
#include "base/text.h"
#include "seatunnel/hocon.h"
#include "transform/transform.h"

namespace partload::seatunnel {
namespace {

constexpr int kDeepestType = 16;

const std::map<std::string, std::string>& ScalarTypes() {
  static const std::map<std::string, std::string> kTypes = {{"string", "String"},
                                                            {"bytes", "String"},
                                                            {"null", "String"},
                                                            {"boolean", "Bool"},
                                                            {"tinyint", "Int8"},
                                                            {"smallint", "Int16"},
                                                            {"int", "Int32"},
                                                            {"bigint", "Int64"},
                                                            {"float", "Float32"},
                                                            {"double", "Float64"},
                                                            {"date", "Date32"},
                                                            {"time", "Time64(6)"},
                                                            {"timestamp", "DateTime64(6)"},
                                                            {"timestamp_tz", "DateTime64(6)"}};
  return kTypes;
}

SchemaField TypeOfNode(const Node& node, int depth);

// The comma between a map's key and value.
size_t OuterComma(std::string_view text) {
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (Contains("<({", text.substr(i, 1))) ++depth;
    if (Contains(">)}", text.substr(i, 1))) --depth;
    if (text[i] == ',' && depth == 0) return i;
  }
  return std::string_view::npos;
}

SchemaField TypeOfText(std::string_view text, Position position, int depth) {
  if (depth > kDeepestType) Fail(position, "a type is nested more than 16 deep");
  text = Trim(text);
  if (text.starts_with('{')) return TypeOfNode(ParseHocon(text, {}), depth + 1);
  const size_t open = text.find_first_of("<(");
  SchemaField type = {.kind = Lower(Trim(text.substr(0, open)))};
  if (open == std::string_view::npos) {
    if (ScalarTypes().contains(type.kind)) return type;
  } else if (text.ends_with(text[open] == '<' ? '>' : ')')) {
    const std::string_view inside = text.substr(open + 1, text.size() - open - 2);
    const size_t comma = OuterComma(inside);
    if (type.kind == "array") {
      type.children = {TypeOfText(inside, position, depth + 1)};
      return type;
    }
    if (type.kind == "map" && comma != std::string_view::npos) {
      type.children = {TypeOfText(inside.substr(0, comma), position, depth + 1),
                       TypeOfText(inside.substr(comma + 1), position, depth + 1)};
      return type;
    }
    if (type.kind == "decimal" && comma != std::string_view::npos) {
      const uint64_t precision = ParseUnsigned(Trim(inside.substr(0, comma))).value_or(0);
      const uint64_t scale = ParseUnsigned(Trim(inside.substr(comma + 1))).value_or(99);
      if (precision < 1 || precision > 76 || scale > precision) {
        Fail(position, "a decimal has 1 to 76 digits, and no more than that after the point");
      }
      return {.kind = type.kind,
              .precision = static_cast<int>(precision),
              .scale = static_cast<int>(scale)};
    }
  }
  std::vector<std::string> names;
  for (const auto& entry : ScalarTypes()) names.push_back(entry.first);
  Fail(position, fmt::format("the type {} is not supported{}", text, Suggest(type.kind, names)),
       R"x(types with a comma need quotes: "decimal(9, 2)", "map<string, int>")x");
}

SchemaField TypeOfNode(const Node& node, int depth) {
  if (node.kind == Node::Kind::kNull) return {.kind = "null"};
  if (node.kind == Node::Kind::kText) return TypeOfText(node.text, node.position, depth);
  if (node.kind == Node::Kind::kList || node.children.empty()) {
    Fail(node.position, "expected a type, or fields in { ... }");
  }
  SchemaField row = {.kind = "row"};
  for (const Node& child : node.children) {
    row.children.push_back(TypeOfNode(child, depth + 1));
    row.children.back().name = child.key;
  }
  return row;
}

}  // namespace

Schema ReadSchema(Section& source, Findings& findings) {
  const Node* node = source.Find("schema");
  if (node == nullptr) return {};
  Section section(*node, source.title() + ", schema", findings);
  Schema schema = {.table = section.Text("table")};
  section.Accept({"primaryKey.name"});
  section.Ignore({"schema_first", "partition_keys"});
  schema.hints.comment = section.Text("comment");
  schema.hints.primary_key = section.Texts("primaryKey.columnNames");
  for (Section& constraint : section.Items("constraintKeys")) {
    if (Lower(constraint.Text("constraintType")) != "unique_key") continue;
    for (Section& column : constraint.Items("constraintColumns"))
      schema.hints.unique_key.push_back(column.Text("columnName"));
  }
  for (Section& column : section.Items("columns")) {
    column.Require({"name", "type"});
    const std::string name = column.Text("name");
    if (std::ranges::count(schema.fields, name, &SchemaField::name) > 0) {
      column.Fail("name", "two columns are named " + name);
    }
    schema.fields.push_back(TypeOfNode(*column.Find("type"), 0));
    schema.fields.back().name = name;
    if (!column.Flag("nullable", true)) schema.hints.never_null.push_back(name);
    column.Ignore({"defaultValue", "columnLength", "columnScale", "comment"});
    column.Finish();
  }
  if (schema.fields.empty()) {
    section.Require({"fields"});
    schema.fields = TypeOfNode(*section.Find("fields"), 0).children;
    if (section.Find("fields")->kind != Node::Kind::kObject)
      section.Fail("fields", "expected { ... }");
  }
  section.Finish();
  return schema;
}

std::string EngineType(const SchemaField& field) {
  if (field.kind == "decimal") return fmt::format("Decimal({}, {})", field.precision, field.scale);
  if (field.kind == "array") return "Array(" + NullableEngineType(field.children[0]) + ")";
  if (field.kind == "map") {
    return fmt::format("Map({}, {})", EngineType(field.children[0]),
                       NullableEngineType(field.children[1]));
  }
  if (field.kind != "row") return ScalarTypes().at(field.kind);
  std::vector<std::string> elements;
  elements.reserve(field.children.size());
  for (const SchemaField& child : field.children) {
    elements.push_back(SqlName(child.name) + " " + NullableEngineType(child));
  }
  return "Tuple(" + Join(elements, ", ") + ")";
}

std::string NullableEngineType(const SchemaField& field) {
  return field.children.empty() ? "Nullable(" + EngineType(field) + ")" : EngineType(field);
}

std::vector<ColumnDef> ColumnsOf(const Schema& schema) {
  std::vector<ColumnDef> columns;
  columns.reserve(schema.fields.size());
  for (const SchemaField& field : schema.fields) {
    columns.push_back(
        {field.name, field.kind == "bytes" ? transform::kBytesType : NullableEngineType(field)});
  }
  return columns;
}

}  // namespace partload::seatunnel
