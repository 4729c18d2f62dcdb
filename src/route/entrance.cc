#include "route/entrance.h"

#include <fmt/core.h>

#include "base/quote.h"
#include "base/text.h"
#include "route/state_versions.h"

namespace partload::route {

Entrance::Entrance(const RowPath& row_path, ScratchDatabase& scratch,
                   std::vector<types::Field> fields, const std::string& slot,
                   const std::vector<types::Field>& sent, const std::string& into)
    : scratch_(scratch), fields_(std::move(fields)), id_(RandomHex(8)) {
  const Table& table = row_path.layout().target;
  std::vector<std::string> inputs;
  std::vector<std::string> to_target = {"0 AS __any"};  // The target may have none of the fields.
  for (const types::Field& field : fields_) {
    inputs.push_back(SqlName(field.name) + " " + field.type);
    if (!TakesField(table, field.name)) continue;
    const std::string mask = types::MaskOf(field.name);
    const bool masked = HasField(fields_, mask) && IsMask(mask, table);
    to_target.push_back(SqlName(field.name) + " AS " +
                        SqlName(masked ? RowPath::GivenName(field.name) : field.name));
  }
  std::vector<std::string> to_local = {"__slot"};
  for (const types::Field& field : sent) {
    to_local.push_back(Converted(*FindColumn(table, field.name), field.type) + " AS " +
                       SqlName(field.name));
  }
  scratch.Define(fmt::format("CREATE TABLE {} ({}) ENGINE = Null", input(),
                             PinStateVersions(Join(inputs, ", "))));
  scratch.Define(fmt::format(
      "CREATE TABLE {} (__any UInt8, __slot UInt64 DEFAULT {}, {}) ENGINE = Null", target(),
      row_path.sharding().FirstSlotExpression(slot), row_path.TargetElements(fields_)));
  const auto connect = [&](const char* view, const std::string& from, const std::string& to,
                           const std::vector<std::string>& values) {
    scratch.Define(fmt::format("CREATE MATERIALIZED VIEW {} TO {} AS SELECT {} FROM {} AS __source",
                               Name(view), to, Join(values, ", "), from));
  };
  connect("to_local", target(), into, to_local);
  connect("to_target", input(), target(), to_target);
}

void Entrance::Drop() {
  for (const char* role : {"to_target", "to_local", "input", "target"})
    scratch_.connection().Execute(fmt::format("DROP TABLE {} SYNC", Name(role)));
}

std::string Entrance::Name(std::string_view role) const {
  return scratch_.Name(fmt::format("{}_{}", role, id_));
}

}  // namespace partload::route
