#include "format/query/exact_call.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "format/query/mysql.h"
#include "format/query/postgres.h"

namespace partload::format {
namespace {

constexpr std::string_view kRefusalStart = "<refused>";
constexpr std::string_view kRefusalEnd = "</refused>";

// `x`, unless it is `bad`.
std::string UnlessRefused(const std::string& x, const std::string& bad, const SourceColumn& column,
                          const std::string& what) {
  const std::string message =
      fmt::format("{}column {} has {}{}", kRefusalStart, column.name, what, kRefusalEnd);
  return fmt::format("if(throwIf(ifNull({}, 0), {}) = 0, {}, NULL)", bad, SqlString(message), x);
}

bool IsSentAsText(const types::Type& type) {
  using enum types::Kind;
  return type.kind == kDate32 || type.kind == kDateTime || type.kind == kDateTime64 ||
         type.kind == kDecimal;
}

// One value of the column's type, from what the source sent.
std::string DecodeValue(const std::string& x, const SourceColumn& column) {
  const types::Type& type = column.type;
  if (!IsSentAsText(type)) return fmt::format(fmt::runtime(column.decoding), x);
  std::string value;
  std::string bad;
  if (type.kind == types::Kind::kDecimal) {
    const std::string digits = fmt::format(R"(^-?0*\d{{0,{}}}(\.\d{{0,{}}}0*)?$)",
                                           type.precision - type.scale, type.scale);
    value = fmt::format("toDecimal{}OrNull({}, {})", type.size > 16 ? 256 : 128, x, type.scale);
    bad = fmt::format("NOT match({}, {})", x, SqlString(digits));
  } else if (type.kind == types::Kind::kDate32) {
    value = fmt::format("toDate32OrNull({})", x);
    bad = fmt::format("ifNull(toString({}), '') != {}", value, x);
  } else {
    value = column.axis == Axis::kInstant
                ? fmt::format("toDateTime64OrNull(replaceOne({}, '+00', ''), 6, 'UTC')", x)
                : fmt::format("toDateTime64OrNull({}, 6)", x);
    bad = fmt::format("left(ifNull(toString({}), ''), 19) != left({}, 19)", value, x);
  }
  return fmt::format(
      "CAST({}, 'Nullable({})')",
      UnlessRefused(value, bad, column, fmt::format("a value that does not fit {}", type.name)),
      type.name);
}

// What the source sent, but without the zeros that fill a decimal's scale, as the engine prints it.
std::string AsText(const std::string& x, const SourceColumn& column) {
  if (column.type.kind != types::Kind::kDecimal) return x;
  return fmt::format("if(position({0}, '.') > 0, trimRight(trimRight({0}, '0'), '.'), {0})", x);
}

std::string DecodeColumn(const std::string& sent, const SourceColumn& column, bool as_text) {
  if (column.dimensions == 0) {
    const std::string value = as_text ? AsText(sent, column) : DecodeValue(sent, column);
    return column.nullable ? value : fmt::format("assumeNotNull({})", value);
  }
  std::string type = "Nullable(String)";
  std::string value = as_text ? AsText("__e0", column) : DecodeValue("__e0", column);
  for (int i = 1; i <= column.dimensions; ++i) {
    type = fmt::format("Array({})", type);
    value = fmt::format("arrayMap(__e{} -> {}, __e{})", i - 1, value, i);
  }
  const std::string other_depth =
      fmt::format(R"(NOT match({}, '^(\\[\\]$|\\[{{{}}}[^[])'))", sent, column.dimensions);
  const std::string json = UnlessRefused(
      sent, other_depth, column,
      fmt::format("an array that does not have {}", FormatCount(column.dimensions, "dimension")));
  return fmt::format("arrayMap(__e{} -> {}, [JSONExtract(ifNull({}, '[]'), '{}')])[1]",
                     column.dimensions, value, json, type);
}

// Whether it is a string that every database reads in the same way, in any character set.
bool IsPlainString(const std::string& sql) {
  return sql.size() >= 2 && sql.front() == '\'' && sql.back() == '\'' &&
         std::all_of(sql.begin() + 1, sql.end() - 1,
                     [](char c) { return c >= ' ' && c < '~' && c != '\'' && c != '\\'; });
}

bool IsWholeNumber(const std::string& sql) {
  return ParseUnsigned(sql.substr(sql.starts_with('-') ? 1 : 0)).has_value() &&
         (sql[0] != '0' || sql.size() == 1);
}

}  // namespace

ExactCall::ExactCall(const DatabaseCall& call, CheckedSelect& select)
    : call_(call),
      select_(select),
      link_(call, select),
      database_(call.postgres ? NewPostgres(link_) : NewMysql(link_)),
      columns_(database_->Columns()) {}

const SourceColumn* ExactCall::SourceOf(const std::string& name) const {
  const std::optional<std::string> source = call_.SourceOf(name);
  if (!source) return nullptr;
  const auto column = std::ranges::find(columns_, *source, &SourceColumn::name);
  return column == columns_.end() ? nullptr : &*column;
}

ValueExtent ExactCall::Measure(const RangeColumn& column) const {
  // concat() makes text of them in both databases.
  return ParseExtent(
      link_
          .Ask(fmt::format("SELECT count(*) AS n, concat(min({0})) AS a, concat(max({0})) AS z {1}",
                           column.position, From({})))
          .at(0));
}

std::string ExactCall::Subquery(const Options& options) const {
  std::vector<std::string> sent;
  std::vector<std::string> decoded;
  for (const SourceColumn& column : columns_) {
    const std::string alias = fmt::format("__sent{}", sent.size());
    const std::vector<std::string> copies = call_.OnlyCopiedTo(column.name);
    const bool as_text = IsSentAsText(column.type) && options.takes_text && !copies.empty() &&
                         std::ranges::all_of(copies, [&](const std::string& name) {
                           return options.takes_text(name, column.type);
                         });
    const bool may_be_zero = options.zero_dates_null && IsSentAsText(column.type) &&
                             column.type.kind != types::Kind::kDecimal;
    const std::string value =
        may_be_zero ? fmt::format("IF({} = 0, NULL, {})", column.sql, column.sent) : column.sent;
    sent.push_back(value + " AS " + alias);
    decoded.push_back(DecodeColumn(alias, column, as_text) + " AS " + SqlName(column.name));
  }
  std::vector<std::string> conditions = database_->Preconditions();
  conditions.push_back(options.condition);
  std::string sql = fmt::format("SELECT {} {}", Join(sent, ", "), From(std::move(conditions)));
  if (options.row_limit != 0 && call_.row_for_row && call_.used.count("WHERE") == 0)
    sql += fmt::format(" LIMIT {}", options.row_limit);
  return fmt::format("(SELECT {} FROM {})", Join(decoded, ", "), link_.Function(sql));
}

std::string ExactCall::From(std::vector<std::string> conditions) const {
  for (const Comparison& comparison : call_.comparisons) conditions.push_back(PushDown(comparison));
  std::erase(conditions, "");
  return "FROM " + database_->Relation() + (conditions.empty() ? "" : " WHERE ") +
         Join(conditions, " AND ");
}

// The engine passes no condition on to a SELECT of ours. It still tests each itself, so one that
// lets more rows through will do, and then the two need not agree on zones, rounding or collation.
std::string ExactCall::PushDown(const Comparison& comparison) const {
  using enum Comparison::Kind;
  const auto column = std::ranges::find(columns_, comparison.column, &SourceColumn::name);
  if (column == columns_.end() || column->dimensions > 0) return "";
  const std::vector<std::string>& values = comparison.values;
  if (values.empty()) {
    if (!column->is_text && column->axis == Axis::kNone) return "";
    return column->sql + (comparison.kind == kIsNull ? " IS NULL" : " IS NOT NULL");
  }
  const bool listable = column->is_text ? std::ranges::all_of(values, IsPlainString)
                                        : column->axis == Axis::kInteger &&
                                              std::ranges::all_of(values, IsWholeNumber);
  if (comparison.kind == kOneOf && listable)
    return fmt::format("{} IN ({})", column->sql, Join(values, ", "));

  const std::optional<std::vector<double>> positions = Positions(*column, values);
  if (!positions) return "";
  const auto [least, most] = std::ranges::minmax(*positions);
  const bool number = column->axis == Axis::kInteger || column->axis == Axis::kFraction;
  constexpr double kTwoDays = 2 * 86400;
  const double slack = number ? 2 + std::max(-least, most) * 1e-6 : kTwoDays;
  const RangeColumn ranges = Ranges(*column);
  std::vector<std::string> ends;
  if (comparison.kind != kAtMost) ends.push_back(ranges.compare(false, least - slack));
  if (comparison.kind != kAtLeast) ends.push_back(ranges.compare(true, most + slack));
  return Join(ends, " AND ");
}

// Nothing unless all the values are constants of the column's kind.
std::optional<std::vector<double>> ExactCall::Positions(
    const SourceColumn& column, const std::vector<std::string>& values) const {
  if (column.axis == Axis::kNone || column.axis == Axis::kClock) return std::nullopt;
  const bool number = column.axis == Axis::kInteger || column.axis == Axis::kFraction;
  std::vector<std::string> items;
  for (const std::string& value : values) {
    const std::vector<SqlToken> tokens = TokenizeSql(value);
    for (size_t i = 0; i < tokens.size(); ++i) {
      const SqlToken& token = tokens[i];
      const bool name = token.kind == SqlToken::Kind::kQuotedName ||
                        (token.kind == SqlToken::Kind::kWord &&
                         std::isdigit(static_cast<unsigned char>(token.text[0])) == 0);
      const bool keyword = (i + 1 < tokens.size() && tokens[i + 1].Is("(")) ||
                           token.Is("INTERVAL") || (i >= 2 && tokens[i - 2].Is("INTERVAL"));
      if (token.Is("SELECT") || (name && !keyword)) return std::nullopt;
    }
    // A number beside a date counts days, and beside a time seconds; it is left to the engine.
    const char* position =
        number ? "toFloat64OrNull(toString({0}))"
               : R"(if(match(toString({0}), '^\\d{{4}}-\\d\\d-\\d\\d'), )"
                 "toFloat64(toDateTime64OrNull(left(toString({0}), 10), 0, 'UTC')), NULL)";
    items.push_back(fmt::format("if(isConstant({}), {}, NULL) AS p{}", value,
                                fmt::format(fmt::runtime(position), value), items.size()));
  }
  std::vector<double> positions;
  const auto rows = TextRows(select_.connection(), "SELECT " + Join(items, ", "));
  for (const std::string& text : rows.at(0)) {
    double position = NAN;
    std::from_chars(text.data(), text.data() + text.size(), position);
    // Near the ends of the calendar there is no room for the slack.
    const bool usable = number ? std::abs(position) < 1e30 : position > -6e10 && position < 25e10;
    if (!usable) return std::nullopt;
    positions.push_back(position);
    if (!number) positions.push_back(position + 86400);  // The time of day was cut off.
  }
  return positions;
}

std::optional<Error> RefusedValue(const Error& error) {
  constexpr int kThrowIf = 395;
  const std::string& message = error.message();
  const size_t start = message.find(kRefusalStart);
  if (error.server_code() != kThrowIf || start == std::string::npos) return std::nullopt;
  const size_t text = start + kRefusalStart.size();
  return Error(ErrorKind::kBadInput, message.substr(text, message.find(kRefusalEnd) - text),
               "cast the column to text on the source, with query('SELECT ...') in place of the "
               "table's name");
}

}  // namespace partload::format
