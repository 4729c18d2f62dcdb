#include "types/column.h"

#include <fmt/core.h>

#include "base/text.h"

namespace partload::types {

size_t Column::AppendUsual(const std::string_view* /*texts*/, size_t /*count*/) { return 0; }

Value Column::Interpret(Value value) const {
  using Form = Value::Form;
  if (nature_ == Nature::kText || value.form == Form::kAbsent || value.form == Form::kNull) {
    return value;
  }
  value.text = TrimBlanks(value.text);
  if (value.text.empty()) return {Form::kAbsent};
  if (IsNullWord(value.text)) {
    const bool is_float = nature_ == Nature::kNumber && Contains(type_, "Float") &&
                          EqualsIgnoringCase(value.text, "nan");
    if (!is_float) value.form = Form::kNull;
  }
  return value;
}

Fault Column::ParseNull(Value value) {
  const std::string what = value.text.empty() ? "NULL" : Show(value.text) + " means NULL, which";
  return Fault(fmt::format("{} does not fit {}", what, type_),
               has_zero() ? "make the type Nullable, or give the column a DEFAULT" : "");
}

Fault Column::AppendInterpreted(Value value) {
  if (value.form == Value::Form::kNull && !takes_null() && !null_is_zero_) return ParseNull(value);
  if (value.form != Value::Form::kNull && value.form != Value::Form::kAbsent) return Parse(value);
  if (!has_zero()) return Fault("it has no value, and its type needs one");
  AppendZero();
  return {};
}

}  // namespace partload::types
