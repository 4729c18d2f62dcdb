// A materialized view's SHOW CREATE, cut into the pieces that we read.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace partload {

struct ViewDefinition {
  // Nothing if it is not a materialized view's.
  static std::optional<ViewDefinition> Parse(std::string_view create_query);

  std::string database;
  std::string name;
  bool refreshable = false;
  // The table after TO. Both are empty if the view has an inner table.
  std::string to_database;
  std::string to_name;
  std::string select;

  bool operator==(const ViewDefinition&) const = default;
};

}  // namespace partload
