// What can be told about a SQL expression from its tokens.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/table.h"

namespace partload::route {

using Names = std::set<std::string>;

// Null if there is none.
const ColumnDef* FindColumn(const Table& table, std::string_view name);

// Whether a block's field is the mask of one of the table's columns, and not a column itself.
bool IsMask(std::string_view field, const Table& table);

// Whether a block's field is one of the table's columns, or the mask of one.
bool TakesField(const Table& table, const std::string& field);

// The table's columns that the expression reads. It may name too many, never too few.
Names ColumnsIn(std::string_view expression, const Table& table);

// The first thing in the expression that only the server can evaluate, such as "dictGet('db.d')"
// or "hostName()"; or "". Copies are no obstacle.
std::string ServerOnlyIn(std::string_view expression);

// Whether the expression is known to give the same value each time, from the same columns.
bool IsRepeatable(std::string_view expression);

// SQL that converts a column of the table __source to the local table's type, and fails where that
// would alter a value.
std::string Converted(const ColumnDef& column, const std::string& type);

// `a`, `b`
std::string NameList(const std::vector<std::string>& names);

}  // namespace partload::route
