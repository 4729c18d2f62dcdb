#include "route/routed.h"

#include "route/expression.h"

namespace partload::route {

std::string RoutedRows::ColumnList() const {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const types::Field& field : fields) names.push_back(field.name);
  return NameList(names);
}

}  // namespace partload::route
