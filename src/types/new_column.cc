#include "types/new_column.h"

#include "types/families.h"

namespace partload::types {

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
  // To ClickHouse, a collection that is NULL is an empty one.
  column->null_is_zero_ = spelling.null_is_zero || type.kind == Kind::kArray ||
                          type.kind == Kind::kMap || type.kind == Kind::kJson;
  return column;
}

}  // namespace partload::types
