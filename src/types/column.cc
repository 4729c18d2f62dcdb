#include "types/column.h"

#include <fmt/core.h>

#include "base/text.h"
#include "types/families.h"

namespace partload::types {

size_t Column::AppendUsual(const std::string_view* /*texts*/, size_t /*count*/) { return 0; }

Value Column::Interpret(Value value) const {
  using Form = Value::Form;
  if (nature_ == Nature::kText || value.form == Form::kAbsent || value.form == Form::kNull) {
    return value;
  }
  value.text = TrimBlanks(value.text);
  if (value.text.empty()) return {Form::kAbsent};
  if (nature_ == Nature::kNumber && IsNullWord(value.text)) {
    const bool is_float = Contains(type_, "Float") && EqualsIgnoringCase(value.text, "nan");
    if (!is_float) value.form = Form::kNull;
  }
  return value;
}

Fault Column::AppendInterpreted(Value value) {
  if (value.form == Value::Form::kNull && !takes_null() && !null_is_zero_) {
    const std::string what = value.text.empty() ? "NULL" : Show(value.text) + " means NULL, which";
    return Fault(fmt::format("{} does not fit {}", what, type_),
                 "make the type Nullable, or give the column a DEFAULT");
  }
  if (value.form != Value::Form::kNull && value.form != Value::Form::kAbsent) return Parse(value);
  if (!has_zero()) return Fault("it has no value, and its type needs one");
  AppendZero();
  return {};
}

namespace {

std::unique_ptr<Column> NewColumnOfKind(const Type& type, const Spelling& spelling) {
  switch (type.kind) {
    case Kind::kInt:
    case Kind::kUInt:
    case Kind::kFloat:
    case Kind::kBool:
    case Kind::kDecimal:
      return NewNumberColumn(type, spelling);
    case Kind::kDate:
    case Kind::kDate32:
    case Kind::kDateTime:
    case Kind::kDateTime64:
    case Kind::kTime:
    case Kind::kTime64:
      return NewDateColumn(type, spelling);
    case Kind::kEnum:
    case Kind::kUuid:
    case Kind::kIpv4:
    case Kind::kIpv6:
      return NewIdentifierColumn(type);
    case Kind::kLowCardinality:
      return type.bare().kind == Kind::kString ? NewDictionaryColumn(type)
                                               : NewColumn(type.children[0], spelling);
    case Kind::kNullable:
    case Kind::kArray:
    case Kind::kMap:
    case Kind::kTuple:
      return NewNestedColumn(type, spelling);
    case Kind::kVariant:
    case Kind::kDynamic:
      return NewVariantColumn(type, spelling);
    case Kind::kJson:
      return NewJsonColumn(type, spelling);
    case Kind::kString:
    case Kind::kFixedString:
    case Kind::kOther:
      break;
  }
  return NewStringColumn(type);
}

}  // namespace

std::unique_ptr<Column> NewColumn(const Type& type, const Spelling& spelling) {
  std::unique_ptr<Column> column = NewColumnOfKind(type, spelling);
  column->null_is_zero_ = spelling.null_is_zero;
  return column;
}

}  // namespace partload::types
