#include "format/query/mysql.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "base/text.h"

namespace partload::format {
namespace {

// Whatever sql_mode says about backslashes.
std::string MysqlString(const std::string& text) {
  std::string hex;
  for (const char c : text) hex += fmt::format("{:02x}", static_cast<unsigned char>(c));
  return fmt::format("_utf8mb4 x'{}'", hex);
}

// In lower case, with one space between words, and before the first and after the last.
std::string WordsOf(const std::string& sql) {
  std::string words = " ";
  for (const char c : Lower(sql) + " ") {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || c == '_' || byte >= 0x80) {
      words += c;
    } else if (!words.ends_with(' ')) {
      words += ' ';
    }
  }
  return words;
}

class Mysql : public Database {
 public:
  explicit Mysql(const DatabaseLink& link) : link_(link) {}

  std::string Relation() const override {
    return link_.query().empty() ? QuotedWith('`', link_.table()) + " AS q"
                                 : fmt::format("({}\n) AS q", link_.query());
  }

  std::vector<SourceColumn> Columns() const override {
    const std::vector<types::Field> described = link_.Describe("SELECT * FROM " + Relation());
    std::map<std::string, Declaration> declared = Declarations();
    std::vector<SourceColumn> columns;
    for (const types::Field& field : described) {
      const Declaration& declaration = declared[Lower(field.name)];
      SourceColumn column{.name = field.name,
                          .sql = "q." + QuotedWith('`', field.name),
                          .type = types::ParseType(field.type).bare(),
                          .nullable = declaration.nullable};
      ChooseReading(declaration.type, column);
      columns.push_back(std::move(column));
    }
    return columns;
  }

  RangeColumn Ranges(const SourceColumn& column) const override {
    const Axis axis = column.axis;
    const char* position = axis == Axis::kInteger || axis == Axis::kFraction ? "{}"
                           : axis == Axis::kClock                            ? "TIME_TO_SEC({})"
                           : axis == Axis::kInstant ? "NULLIF(UNIX_TIMESTAMP({}), 0)"
                                                    : "TIMESTAMPDIFF(SECOND, '1970-01-01', {})";
    return {axis, fmt::format(fmt::runtime(position), column.sql), column.sql + " IS NULL",
            [axis, sql = column.sql](bool below, double at) {
              const char* sign = below ? "<" : ">=";
              if (axis != Axis::kInstant)
                return fmt::format("{} {} {}", sql, sign, AxisLiteral(axis, at));
              // A literal is in the session's zone, where an hour can occur twice. So it only
              // narrows the search, by an index, and the seconds since 1970 decide.
              constexpr double kDay = 86400;
              return fmt::format("({0} {1} {2} AND COALESCE(UNIX_TIMESTAMP({0}), 0) {1} {3:.0f})",
                                 sql, sign, AxisLiteral(axis, below ? at + kDay : at - kDay),
                                 std::max(1.0, std::floor(at)));
            }};
  }

 private:
  struct Declaration {
    std::string type;
    bool nullable = true;
  };

  // By lower-case name. A column of a query is taken to be the column of that name in a table that
  // the query names, unless the query defines the name itself, or the tables disagree.
  std::map<std::string, Declaration> Declarations() const {
    const bool table = link_.query().empty();
    const std::string words = WordsOf(link_.query());
    const std::string where =
        table ? "table_schema = DATABASE() AND table_name = " + MysqlString(link_.table())
              : fmt::format("table_schema = DATABASE() OR LOCATE(LOWER(table_schema), {}) > 0",
                            MysqlString(words));
    std::map<std::string, Declaration> declared;
    for (const std::vector<std::string>& row :
         link_.Ask("SELECT table_name AS t, column_name AS c, data_type AS d, is_nullable AS n "
                   "FROM information_schema.columns WHERE " +
                   where)) {
      if (!table && (!Contains(words, WordsOf(row[0])) || Contains(words, " as" + WordsOf(row[1]))))
        continue;
      const Declaration found{row[2], !table || row[3] != "NO"};
      const auto [entry, fresh] = declared.emplace(Lower(row[1]), found);
      if (!fresh && entry->second.type != found.type) entry->second = {};
    }
    return declared;
  }

  void ChooseReading(const std::string& declared, SourceColumn& column) const {
    using types::Kind;
    const Kind kind = column.type.kind;
    column.sent = column.sql;
    column.axis = declared == "bit" ? Axis::kNone : AxisOf(column.type);
    column.is_text = declared == "varchar" || declared == "char" || declared.ends_with("text");
    const std::string text = fmt::format("CAST({} AS CHAR)", column.sql);
    // The engine calls only a TIMESTAMP without a fraction a DateTime.
    if (kind == Kind::kDateTime || (kind == Kind::kDateTime64 && declared == "timestamp")) {
      column.axis = Axis::kInstant;
      column.sent = fmt::format(
          "IF(UNIX_TIMESTAMP({0}) > 0, CONCAT(CAST(CAST('1970-01-01' AS DATETIME) + INTERVAL "
          "UNIX_TIMESTAMP({0}) SECOND AS CHAR), '+00'), {1})",
          column.sql, text);
    } else if (kind == Kind::kDate32 || kind == Kind::kDateTime64 || kind == Kind::kDecimal) {
      column.sent = text;
    } else if (kind == Kind::kFloat) {
      // A FLOAT is printed with six digits, and a DOUBLE with all, of which mysql() would misread
      // the last.
      column.sent = fmt::format("CAST({} + 0e0 AS CHAR)", column.sql);
      column.decoding = fmt::format("to{}(toFloat64({{}}))", column.type.name);
    } else if (kind == Kind::kString && declared == "time") {
      column.axis = Axis::kClock;
    } else if (kind == Kind::kString && declared == "year") {
      column.decoding = "toUInt16({})";
    } else if (kind == Kind::kString && link_.query().empty()) {
      for (const char* shape :
           {"Point", "LineString", "Polygon", "MultiLineString", "MultiPolygon"}) {
        // Four bytes for the coordinate system come first.
        if (EqualsIgnoringCase(declared, shape) && !column.nullable)
          column.decoding = fmt::format("readWKB{}(substring(assumeNotNull({{}}), 5))", shape);
      }
    }
  }

  const DatabaseLink& link_;
};

}  // namespace

std::unique_ptr<Database> NewMysql(const DatabaseLink& link) {
  return std::make_unique<Mysql>(link);
}

}  // namespace partload::format
