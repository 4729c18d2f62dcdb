#include "format/typed/file_selection.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/quote.h"
#include "base/text.h"
#include "types/type.h"

namespace partload::format {
namespace {

using types::Kind;
using types::Type;

// The type to ask the engine for if `stored`, else what that stands for. The engine refuses a whole
// file for one far date, so dates are read as numbers.
std::string WideName(const Type& type, bool stored, bool in_struct) {
  const auto child = [&](size_t i, bool optional) {
    return WideName(type.children[i], stored, optional);
  };
  // The fields of a NULL struct read as NULL if they can, and else as zeros.
  const auto leaf = [&](const std::string& name) {
    return in_struct ? fmt::format("Nullable({})", name) : name;
  };
  switch (type.kind) {
    case Kind::kNullable:
      return fmt::format("Nullable({})", child(0, false));
    case Kind::kLowCardinality:
      return fmt::format("LowCardinality({})", child(0, in_struct));
    case Kind::kArray:
      return type.name.starts_with("Array") ? fmt::format("Array({})", child(0, false)) : type.name;
    case Kind::kMap:
      return fmt::format("Map({}, {})", child(0, false), child(1, false));
    case Kind::kTuple: {
      if (type.child_names.empty()) return type.name;
      std::vector<std::string> elements;
      elements.reserve(type.children.size());
      for (size_t i = 0; i < type.children.size(); ++i) {
        elements.push_back(SqlName(type.child_names[i]) + " " + child(i, true));
      }
      return fmt::format("Tuple({})", Join(elements, ", "));
    }
    case Kind::kDate32:
      return leaf(stored ? "Int32" : "Date32");
    case Kind::kDateTime:  // Arrow's date64.
      return leaf(stored ? "Int64" : "DateTime64(3, 'UTC')");
    case Kind::kDateTime64:
      return leaf(type.time_zone.empty() ? fmt::format("DateTime64({}, 'UTC')", type.scale)
                                         : type.name);
    case Kind::kVariant:
    case Kind::kDynamic:
    case Kind::kJson:
    case Kind::kOther:
      return type.name;
    default:
      return leaf(type.name);
  }
}

// The engine reads no Avro number as a Time64, but it reads one as a decimal's digits.
std::string WithDecimalTimes(const Type& type) {
  if (type.kind == Kind::kTime64) return fmt::format("Decimal(18, {})", type.scale);
  if (!Contains(type.name, "Time64(") || type.children.empty()) return type.name;
  std::vector<std::string> children;
  children.reserve(type.children.size());
  for (const Type& child : type.children) children.push_back(WithDecimalTimes(child));
  return types::NameWithChildren(type, children);
}

// All the origins have the same keys. Their values are looked up by row number.
std::vector<std::pair<std::string, std::string>> FolderExpressions(
    const std::vector<Origin>& origins, uint64_t skipped) {
  std::vector<std::pair<std::string, std::string>> expressions;
  for (size_t key = 0; key < origins[0].folders.size(); ++key) {
    std::vector<std::string> starts;
    std::vector<std::string> values;
    for (size_t i = 0; i < origins.size(); ++i) {
      const std::string value = SqlString(origins[i].folders.at(key).second);
      const bool empty = i + 1 < origins.size() && origins[i + 1].start == origins[i].start;
      if (empty || (!values.empty() && values.back() == value)) continue;
      starts.push_back(std::to_string(origins[i].start));
      values.push_back(value);
    }
    const std::string text =
        values.size() == 1
            ? values[0]
            : fmt::format(
                  "transform(roundDown(rowNumberInAllBlocks() + {2}, [{0}]), [{0}], [{1}], '')",
                  Join(starts, ", "), Join(values, ", "), skipped);
    expressions.emplace_back(origins[0].folders[key].first,
                             fmt::format(R"(nullIf({}, '\\N'))", text));
  }
  return expressions;
}

}  // namespace

std::string FileFunction(int fd, const EngineFormat& format,
                         const std::vector<types::Field>& columns) {
  return fmt::format("file('{}', {}{})", PathOfDescriptor(fd), format.name,
                     columns.empty() ? "" : ", " + SqlString(StructureOf(columns)));
}

Selection SelectFile(int fd, const EngineFormat& format, const std::vector<types::Field>& described,
                     const std::vector<Origin>& origins, const Blocking& blocking) {
  Selection selection{.columns = described,
                      .raw_dates = format.raw_dates,
                      .integer_ticks = format.integer_ticks,
                      .extras = FolderExpressions(origins, blocking.skipped),
                      .in_order = true};
  std::vector<types::Field> stored;
  std::vector<std::string> outputs;
  for (types::Field& column : selection.columns) {
    // Avro's null, which the engine cannot select.
    if (column.type == "Nothing") {
      column.type = "Nullable(Nothing)";
      outputs.push_back("NULL AS " + SqlName(column.name));
      continue;
    }
    stored.push_back(column);
    outputs.push_back("__file." + SqlName(column.name));
    if (!selection.raw_dates) continue;
    const Type type = types::ParseType(column.type);
    column.type = WideName(type, false, false);
    const std::string wide = WideName(type, true, false);
    stored.back().type = format.integer_ticks ? WithDecimalTimes(types::ParseType(wide)) : wide;
    if (stored.back().type != wide)
      outputs.back() = fmt::format("CAST({}, {})", outputs.back(), SqlString(wide));
  }
  selection.sql = fmt::format("SELECT {} FROM {} AS __file", Join(outputs, ", "),
                              FileFunction(fd, format, stored));
  if (blocking.most_rows != 0) {
    // Some formats give their blocks whole. ARRAY JOIN cuts them, before a dictionary is expanded.
    selection.sql += fmt::format(" ARRAY JOIN [0] AS __once OFFSET {}", blocking.skipped);
    selection.settings["query_plan_lift_up_array_join"] = "0";
    for (const char* name : {"max_block_size", "input_format_parquet_max_block_size",
                             "input_format_orc_row_batch_size"}) {
      selection.settings[name] = std::to_string(blocking.most_rows);
    }
  } else if (blocking.joined) {
    // A join is the one step of a SELECT that merges small blocks. This one adds and drops nothing.
    selection.sql +=
        " ANY LEFT JOIN (SELECT 1 AS __one) AS __none ON ignore(__file._file) = __none.__one"
        " SETTINGS join_algorithm = 'hash', query_plan_join_swap_table = false, "
        "min_joined_block_size_rows = 16384, min_joined_block_size_bytes = 4194304";
  }
  return selection;
}

}  // namespace partload::format
