#include "route/slot.h"

#include <fmt/core.h>

#include "base/quote.h"
#include "base/text.h"

namespace partload::route {

std::string SlotExpressionFor(const RowPath& row_path, ScratchDatabase& scratch) {
  const std::string& key = row_path.sharding().key();
  if (key.empty()) return row_path.sharding().SlotExpression("");
  const Table& target = row_path.layout().target;
  std::vector<std::string> columns = {"__none UInt8"};
  for (const std::string& name : ColumnsIn(key, target)) {
    columns.push_back(fmt::format("{} {}", SqlName(name), FindColumn(target, name)->type));
  }
  const std::string description = scratch.Define(fmt::format(
      "DESCRIBE (SELECT {} AS __key FROM null({}))", key, SqlString(Join(columns, ", "))));
  return row_path.sharding().SlotExpression(Split(description, '\t').at(1));
}

}  // namespace partload::route
