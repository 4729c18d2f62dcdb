#include "build/routed.h"

#include "build/expression.h"

namespace partload::build {

std::string RoutedRows::ColumnList() const {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const types::Field& field : fields) names.push_back(field.name);
  return NameList(names);
}

}  // namespace partload::build
