#include "format/text/detect/steps.h"

#include <algorithm>

#include "base/text.h"
#include "types/digits.h"
#include "types/new_column.h"

namespace partload::format {

bool TextHead::Named(std::string_view extension) const {
  const std::string name = Lower(label.substr(label.rfind('/') + 1));
  return name.ends_with(extension) || Contains(name, std::string(extension) + ".");
}

size_t TextHead::CountNames(const std::vector<std::string>& fields) const {
  return std::count_if(fields.begin(), fields.end(),
                       [&](const std::string& field) { return matcher.Find(field).has_value(); });
}

std::vector<std::string> TextHead::ExpectedColumns() const {
  return target.options.columns.empty() ? ColumnsInOrder(target, constants)
                                        : target.options.columns;
}

TextHead::Trial TextHead::TryAsData(const std::vector<std::string>& fields,
                                    const std::vector<std::string>& columns) const {
  const std::vector<std::string>& nulls = target.options.nulls;
  Trial trial;
  for (size_t i = 0; i < std::min(fields.size(), columns.size()); ++i) {
    const std::optional<size_t> index = matcher.Find(columns[i]);
    const std::string_view field = types::TrimBlanks(fields[i]);
    if (!index || field.empty()) continue;
    const auto column = types::NewColumn(types::ParseType(target.columns[*index].type),
                                         SpellingOf({.decimal = 0}, target));
    if (column->nature() == types::Column::Nature::kText) continue;
    ++trial.typed;
    const bool null = field == "\\N" || types::IsNullWord(field) ||
                      std::count(nulls.begin(), nulls.end(), field) > 0;
    if (null || !column->Append({types::Value::Form::kField, field})) continue;
    ++trial.refused;
    trial.words += types::IsDigit(field[0]) ? 0 : 1;
  }
  return trial;
}

}  // namespace partload::format
