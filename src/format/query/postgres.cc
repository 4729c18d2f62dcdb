#include "format/query/postgres.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/quote.h"
#include "base/text.h"

namespace partload::format {
namespace {

class Postgres : public Database {
 public:
  explicit Postgres(const DatabaseLink& link) : link_(link) {
    const std::string schema = link.Argument(5);
    table_ = (schema.empty() ? "" : QuotedWith('"', schema) + ".") + QuotedWith('"', link.table());
  }

  std::string Relation() const override {
    return link_.query().empty() ? table_ + " AS q" : fmt::format("({}\n) AS q", link_.query());
  }

  std::vector<SourceColumn> Columns() const override {
    // One row of NULLs, which has the relation's names and types and costs the source nothing.
    const std::string nulls = fmt::format(
        "(SELECT 1) AS one LEFT JOIN (SELECT * FROM {} LIMIT 0) AS q ON true", Relation());
    std::vector<SourceColumn> columns;
    std::vector<std::string> items;
    for (const std::vector<std::string>& row : link_.Ask(fmt::format(
             "SELECT json_object_keys(to_json(r.*)) AS k FROM (SELECT q.* FROM {}) AS r", nulls))) {
      columns.push_back({.name = row[0], .sql = "q." + QuotedWith('"', row[0])});
      // COALESCE gives the type that a domain is based on.
      items.push_back(fmt::format("pg_typeof(COALESCE({}, NULL))::text", columns.back().sql));
    }
    std::vector<std::string> names = link_.Ask(Select(items, nulls)).at(0);

    for (size_t i = 0; i < columns.size(); ++i) {
      columns[i].dimensions = names[i].ends_with("[]") ? 1 : 0;
      if (columns[i].dimensions > 0) names[i].resize(names[i].size() - 2);
      items[i] = fmt::format("({}){}", columns[i].sql, columns[i].dimensions > 0 ? "[1]" : "");
    }
    const std::vector<types::Field> described = link_.Describe(Select(items, Relation()));
    ReadDeclarations(columns);
    CountDimensions(columns);
    for (size_t i = 0; i < columns.size(); ++i) {
      columns[i].type = types::ParseType(described.at(i).type).bare();
      ChooseReading(names[i], columns[i]);
    }
    return columns;
  }

  RangeColumn Ranges(const SourceColumn& column) const override {
    const Axis axis = column.axis;
    const char* position = axis == Axis::kInteger    ? "{0}"
                           : axis == Axis::kFraction ? "CASE WHEN abs({0}) < 1e30 THEN {0} END"
                           : axis == Axis::kClock
                               ? "extract(epoch FROM {0})"
                               : "CASE WHEN isfinite({0}) THEN extract(epoch FROM {0}) END";
    return {axis, fmt::format(fmt::runtime(position), column.sql), column.sql + " IS NULL",
            [axis, sql = column.sql](bool below, double at) {
              std::string literal = AxisLiteral(axis, at);
              if (axis == Axis::kInstant) literal.insert(literal.size() - 1, "+00");
              return fmt::format("{} {} {}", sql, below ? "<" : ">=", literal);
            }};
  }

  // A server or a role can be set to print dates in other orders, and floats with fewer digits.
  // These settings end with the transaction, and leave the meaning of a view or a query alone.
  std::vector<std::string> Preconditions() const override {
    return {
        "(SELECT set_config('DateStyle', 'ISO', true) || set_config('extra_float_digits', '3', "
        "true) || set_config('bytea_output', 'hex', true)) IS NOT NULL"};
  }

 private:
  static std::string Select(std::vector<std::string> items, const std::string& from) {
    for (size_t i = 0; i < items.size(); ++i) items[i] += fmt::format(" AS c{}", i);
    return fmt::format("SELECT {} FROM {}", Join(items, ", "), from);
  }

  void ReadDeclarations(std::vector<SourceColumn>& columns) const {
    if (!link_.query().empty()) return;
    for (const std::vector<std::string>& row :
         link_.Ask(fmt::format("SELECT attname::text, attnotnull, attndims FROM pg_attribute "
                               "WHERE attrelid = E{}::regclass",
                               SqlString(table_)))) {
      const auto column = std::ranges::find(columns, row[0], &SourceColumn::name);
      if (column == columns.end()) continue;
      column->nullable = row[1] != "1";
      if (column->dimensions > 0) column->dimensions = std::max(1, std::stoi(row[2]));
    }
  }

  // PostgreSQL does not hold arrays to their declared dimensions, and a query declares none.
  void CountDimensions(std::vector<SourceColumn>& columns) const {
    std::vector<SourceColumn*> arrays;
    std::vector<std::string> items;
    for (SourceColumn& column : columns) {
      if (column.dimensions == 0) continue;
      arrays.push_back(&column);
      items.push_back(fmt::format("max(array_ndims({}))", column.sql));
    }
    if (arrays.empty()) return;
    const std::vector<std::string> found =
        link_.Ask(Select(items, fmt::format("(SELECT * FROM {} LIMIT 1000) AS q", Relation())))
            .at(0);
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (!found[i].empty()) arrays[i]->dimensions = std::stoi(found[i]);
    }
  }

  // `type` is PostgreSQL's name for the column's type, or for its elements'.
  static void ChooseReading(const std::string& type, SourceColumn& column) {
    const bool array = column.dimensions > 0;
    const bool instant = type == "timestamp with time zone";
    const bool boolean = type == "boolean";
    column.axis = instant                            ? Axis::kInstant
                  : type == "time without time zone" ? Axis::kClock
                  : boolean                          ? Axis::kNone
                                                     : AxisOf(column.type);
    column.is_text = !array && (type == "text" || type == "character varying");
    // In the source's own zone, a time before 1900 has an offset with seconds.
    const auto text_of = [&](const std::string& x) {
      return instant ? fmt::format(
                           "CASE WHEN isfinite({0}) THEN ({0} AT TIME ZONE 'UTC')::text || '+00' "
                           "ELSE {0}::text END",
                           x)
                     : x + "::text";
    };
    const types::Kind kind = column.type.kind;
    if (type == "bytea") {
      column.decoding = "unhex(substring({}, 3))";
    } else if (array && boolean) {
      column.decoding = "toUInt8({} = 'true')";
    } else if (kind == types::Kind::kFloat || (array && kind != types::Kind::kString)) {
      column.decoding = fmt::format("CAST({{}}, 'Nullable({})')", column.type.name);
    }
    if (!array) {
      const bool exact = column.axis == Axis::kNone || column.axis == Axis::kInteger;
      column.sent = exact ? column.sql : text_of(column.sql);
    } else if (instant) {
      // unnest() flattens, so more dimensions are sent as something that is refused.
      column.dimensions = 1;
      column.sent = fmt::format(
          "CASE WHEN array_ndims({0}) > 1 THEN '[[]]' ELSE to_json(ARRAY(SELECT {1} FROM "
          "unnest({0}) AS e))::text END",
          column.sql, text_of("e"));
    } else {
      // A cast to text would drop the padding of char(n).
      column.sent =
          fmt::format("to_json({}{})::text", column.sql, type == "character" ? "" : "::text[]");
    }
  }

  const DatabaseLink& link_;
  std::string table_;
};

}  // namespace

std::unique_ptr<Database> NewPostgres(const DatabaseLink& link) {
  return std::make_unique<Postgres>(link);
}

}  // namespace partload::format
