// Matches the columns of a SELECT with the table's, and writes the query that converts them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/target.h"
#include "format/typed/conversion.h"
#include "format/typed/string_parser.h"
#include "types/block.h"

namespace partload::format {

constexpr std::string_view kProblemColumn = "__problem";

// How one value of the SELECT becomes one column of the projection.
struct Passage {
  std::optional<size_t> column;  // The SELECT's. Without it or `extra`, the value is part of one.
  std::optional<size_t> extra;   // See ProjectionOptions.
  types::Type from;
  types::Field to;
  bool masked = false;        // The mask of its NULLs follows it.
  bool null_is_zero = false;  // If not, NULL is bad unless `to` is Nullable.
};

struct Projection {
  // Gives the `unparsed` columns, and then `fields`. If `checked`, a String named kProblemColumn
  // comes first. It is empty in a good row, and else has three lines: an index into `names`, that
  // column's value, and the row, both as JSON. With rounding, types::kRoundedField is next.
  std::string sql;
  bool checked = false;
  std::vector<UnparsedColumn> unparsed;
  std::vector<types::Field> fields;
  std::vector<Passage> passages;  // To those of both that are not masks or carried, in their order.
  std::vector<std::string> names;  // Of the table's columns that it fills, in the input's order.
  std::string row_json;            // An expression over what `sql` gives: the row as JSON.
};

struct ProjectionOptions {
  ConversionRules rules;
  bool whole_rows = false;  // Otherwise a problem's third line is empty.
  // More columns, as names and expressions of Nullable(String), or of String. One that the table
  // lacks, or that the SELECT has too, is ignored.
  std::vector<std::pair<std::string, std::string>> extras;
  // The SELECT's last columns, so many, are the fields of a checked block, and pass as they are.
  size_t carried = 0;
  // Whether LowCardinality(String) columns have that type already. It costs the engine more.
  bool dictionaries = false;
};

// `select` gives `columns`. Throws kCheck for columns that the table cannot take.
Projection Project(const std::string& select, const std::vector<types::Field>& columns,
                   const Target& target, const ProjectionOptions& options);

}  // namespace partload::format
