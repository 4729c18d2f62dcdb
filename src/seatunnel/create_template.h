// save_mode_create_template: the CREATE TABLE for a source's fields.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "seatunnel/load.h"

namespace partload::seatunnel {

// Whether FillTemplate() gives it a value.
bool IsTemplateVariable(std::string_view name);

// The statement that makes `table` in the load's database. Throws kUsage for a key or a column of
// the template that is not among `fields`.
std::string FillTemplate(const Load& load, const std::string& table, std::vector<ColumnDef> fields);

}  // namespace partload::seatunnel
