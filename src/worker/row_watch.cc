#include "worker/row_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "write/expiry.h"

namespace partload::worker {

void RowWatch::See(const std::vector<BuiltPart>& parts) {
  for (const BuiltPart& part : parts) {
    if (!part.table.empty() || part.sent || !IsDirectory(part.path)) continue;
    first_expiry_ = write::Earlier(first_expiry_, write::FirstExpiry(part.path));
  }
}

void RowWatch::FindExpiry(const types::Block& block) {
  const Layout& layout = plan_.recipe.layout;
  if (!layout.local.engine.ends_with("MergeTree")) return;
  const auto is_given = [&](const std::string& name) {
    return HasField(block.fields, name) && route::FindColumn(layout.target, name)->type ==
                                               route::FindColumn(layout.local, name)->type;
  };
  for (auto [moment, condition] :
       write::DeleteRulesOf(Definition::Parse(layout.local.create_query))) {
    const std::string both = fmt::format("{}, {}", moment, condition);
    const route::Names columns = route::ColumnsIn(both, layout.local);
    if (columns.empty() || !std::ranges::all_of(columns, is_given) ||
        !route::ServerOnlyIn(both).empty()) {
      continue;
    }
    route::Names fields = columns;
    for (const std::string& column : columns) {
      if (!HasField(block.fields, types::MaskOf(column))) continue;
      fields.insert(types::MaskOf(column));
      condition = fmt::format("({}) AND NOT {}", condition, SqlName(types::MaskOf(column)));
    }
    const std::string first =
        fmt::format("minIf(toInt64(toDateTime64({}, 0)), ({}) != 0)", moment, condition);
    const uint64_t seconds = ParseUnsigned(Aggregate(block, fields, {first}).at(0)).value_or(0);
    first_expiry_ = write::Earlier(first_expiry_, static_cast<int64_t>(seconds));
  }
}

void RowWatch::FindDefaulted(const types::Block& block) {
  std::vector<std::string> masked;
  std::vector<std::string> values;
  route::Names masks;
  for (const ColumnDef& column : plan_.recipe.layout.target.columns) {
    if (column.default_expression.empty() || defaulted_.contains(column.name)) continue;
    if (!HasField(block.fields, column.name)) {
      defaulted_.insert(column.name);
    } else if (HasField(block.fields, types::MaskOf(column.name))) {
      masked.push_back(column.name);
      masks.insert(types::MaskOf(column.name));
      values.push_back(fmt::format("max({})", SqlName(types::MaskOf(column.name))));
    }
  }
  if (masked.empty()) return;
  const std::vector<std::string> any = Aggregate(block, masks, values);
  for (size_t i = 0; i < masked.size(); ++i) {
    if (any.at(i) != "0") defaulted_.insert(masked[i]);
  }
}

std::vector<std::string> RowWatch::Aggregate(const types::Block& block, const route::Names& columns,
                                             const std::vector<std::string>& values) {
  if (!scratch_) scratch_.emplace(engine_, plan_.recipe);
  const std::string table = scratch_->Name("block");
  std::vector<std::string> elements;
  for (const types::Field& field : block.fields) {
    if (columns.contains(field.name)) elements.push_back(SqlName(field.name) + " " + field.type);
  }
  scratch_->Define(
      fmt::format("CREATE TABLE {} ({}) ENGINE = Memory", table, Join(elements, ", ")));
  {
    engine::InsertStream stream(
        scratch_->connection(),
        fmt::format("INSERT INTO {} SETTINGS input_format_skip_unknown_fields = 1", table),
        "Native");
    stream.Append(block.native);
    stream.Finish();
  }
  const std::string row =
      scratch_->Lines(fmt::format("SELECT {} FROM {}", Join(values, ", "), table)).at(0);
  scratch_->connection().Execute(fmt::format("DROP TABLE {} SYNC", table));
  return Split(row, '\t');
}

}  // namespace partload::worker
