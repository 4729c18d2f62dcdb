// A source's `schema` block.
#pragma once

#include <string>
#include <vector>

#include "model/table.h"
#include "seatunnel/load.h"
#include "seatunnel/section.h"

namespace partload::seatunnel {

struct SchemaField {
  std::string name;
  std::string kind;  // SeaTunnel's name for the type, in lower case: "int", "array", "row".
  int precision = 0;
  int scale = 0;
  std::vector<SchemaField> children;  // An array's element, a map's key and value, a row's fields.
};

struct Schema {
  std::string table;  // As database.table, or with fewer or more names.
  std::vector<SchemaField> fields;
  TableHints hints;
};

// Has no fields if `source` has no schema.
Schema ReadSchema(Section& source, Findings& findings);

// Without Nullable at the top.
std::string EngineType(const SchemaField& field);
std::string NullableEngineType(const SchemaField& field);
std::vector<ColumnDef> ColumnsOf(const Schema& schema);

}  // namespace partload::seatunnel
