// The table that rows are read for.
#pragma once

#include <string>
#include <vector>

#include "model/recipe.h"

namespace partload::format {

struct Target {
  std::vector<ColumnDef> columns;  // All of the table's, such as recipe.layout.target.columns.
  std::string time_zone = "UTC";   // For columns whose type names none.
  ReadOptions options;
  bool far_years = false;  // See types::HasFarYears().

  // Whether NULL becomes 0 or '' in a column that has neither NULL nor a DEFAULT.
  bool NullIsZero() const {
    const auto found = options.settings.find("input_format_null_as_default");
    return found != options.settings.end() && found->second == "1";
  }
  // Takes the place of `time_zone` for the strings of typed input. INSERT casts those to the
  // column's type, which has the server's zone whatever the user's session has.
  std::string server_zone = "UTC";
};

Target TargetOf(const Recipe& recipe);

}  // namespace partload::format
