#include "route/rows/row_layout.h"

#include <algorithm>

#include "base/sql_lexer.h"
#include "route/expression.h"
#include "types/type.h"

namespace partload::route {
namespace {

constexpr char kDictionaryType[] = "LowCardinality(String)";

bool AddStreams(const types::Type& type, int parent, std::vector<Stream>& streams) {
  using types::Kind;
  switch (type.kind) {
    case Kind::kString:
      streams.push_back({Stream::Kind::kStrings, 0, parent});
      return true;
    case Kind::kNullable:
      streams.push_back({Stream::Kind::kFixed, 1, parent});
      break;
    case Kind::kArray:
    case Kind::kMap:
      streams.push_back({Stream::Kind::kOffsets, 8, parent});
      parent = static_cast<int>(streams.size()) - 1;
      break;
    case Kind::kTuple:
      break;
    case Kind::kLowCardinality:
    case Kind::kVariant:
    case Kind::kDynamic:
    case Kind::kJson:
    case Kind::kOther:
      return false;
    default:
      streams.push_back({Stream::Kind::kFixed, static_cast<size_t>(type.size), parent});
      return type.size > 0;
  }
  return !type.children.empty() &&
         std::ranges::all_of(type.children, [&](const types::Type& child) {
           return AddStreams(child, parent, streams);
         });
}

// Whether the type orders as a signed integer, or nothing if it orders as no machine integer.
std::optional<bool> Signedness(const types::Type& type) {
  using types::Kind;
  if (type.size > 8) return std::nullopt;
  for (const Kind kind : {Kind::kUInt, Kind::kBool, Kind::kDate, Kind::kDateTime, Kind::kIpv4}) {
    if (type.kind == kind) return false;
  }
  for (const Kind kind :
       {Kind::kInt, Kind::kDecimal, Kind::kDate32, Kind::kDateTime64, Kind::kEnum}) {
    if (type.kind == kind) return true;
  }
  return std::nullopt;
}

std::vector<RowLayout::SortColumn> SortColumns(const RowLayout& layout, const Table& table) {
  std::vector<RowLayout::SortColumn> columns;
  for (const std::string& item : SplitSqlList(table.sorting_key)) {
    const std::vector<SqlToken> tokens = TokenizeSql(item);
    const ColumnDef* column = tokens.size() == 1 ? FindColumn(table, tokens[0].Value()) : nullptr;
    if (column == nullptr) return {};
    const auto field = std::ranges::find(layout.output, types::Field{column->name, column->type});
    if (field == layout.output.end()) return {};
    const size_t stream = layout.first_streams[field - layout.output.begin()];
    const std::optional<bool> is_signed =
        layout.streams[stream].dictionary() ? false : Signedness(types::ParseType(column->type));
    if (!is_signed) return {};
    columns.push_back({stream, *is_signed});
  }
  return columns;
}

}  // namespace

std::optional<RowLayout> RowLayout::For(const std::vector<types::Field>& fields,
                                        const Table& table) {
  RowLayout layout{.input = fields};
  for (const types::Field& given : fields) {
    layout.is_mask.push_back(IsMask(given.name, table));
    if (layout.is_mask.back()) continue;
    types::Field& field = layout.output.emplace_back(given);
    layout.first_streams.push_back(layout.streams.size());
    const ColumnDef* column = FindColumn(table, field.name);
    if (column == nullptr) return std::nullopt;
    if (field.type == kDictionaryType) {
      layout.streams.push_back({Stream::Kind::kEncodedDictionary, 4});
    } else if (field.type == "String" && column->type == kDictionaryType) {
      layout.streams.push_back({Stream::Kind::kPlainDictionary, 4});
      field.type = kDictionaryType;
    } else if (!AddStreams(types::ParseType(field.type), -1, layout.streams)) {
      return std::nullopt;
    }
  }
  if (layout.output.empty()) return std::nullopt;
  layout.first_streams.push_back(layout.streams.size());
  for (Stream& stream : layout.streams) {
    stream.cell = layout.value_sizes.size();
    if (stream.indirect()) {
      layout.value_sizes.insert(layout.value_sizes.end(), 2, sizeof(uint32_t));
    } else {
      layout.value_sizes.push_back(stream.size);
    }
  }
  for (const size_t size : layout.value_sizes) layout.width += size;
  layout.SortAs(table);
  return layout;
}

void RowLayout::SortAs(const Table& table) {
  sorting_key = SortColumns(*this, table);
  sorts = !sorting_key.empty() || table.sorting_key.empty();
}

}  // namespace partload::route
