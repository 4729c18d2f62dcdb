// The expected values follow SeaTunnel's Java code. The queries run on the engine.
#include "transform/transform.h"

#include <gmock/gmock.h>

#include <optional>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/engine.h"

namespace partload::transform {
namespace {

using testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

const std::vector<ColumnDef>& Columns() {
  static const std::vector<ColumnDef> kColumns = {{"i", "Nullable(Int32)"},
                                                  {"zero", "Nullable(Int32)"},
                                                  {"none", "Nullable(Int32)"},
                                                  {"s", "Nullable(String)"},
                                                  {"wide", "Nullable(String)"},
                                                  {"nothing", "Nullable(String)"},
                                                  {"f", "Nullable(Float64)"},
                                                  {"m", "Nullable(Decimal(9, 2))"},
                                                  {"d", "Nullable(Date32)"},
                                                  {"ts", "Nullable(DateTime64(6))"},
                                                  {"t", "Nullable(Time64(6))"},
                                                  {"list", "Array(Nullable(Int32))"},
                                                  {"tags", "Map(String, Nullable(String))"},
                                                  {"who", "Tuple(age Nullable(Int32))"}};
  return kColumns;
}

class TransformTest : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    dir_.emplace();
    engine_.emplace(engine::EngineOptions{
        .path = dir_->path(), .time_zone = "Europe/Berlin", .settings = QuerySettings()});
    std::vector<std::string> columns;
    for (const ColumnDef& column : Columns())
      columns.push_back(SqlName(column.name) + " " + column.type);
    engine::Connection connection = engine_->Connect();
    connection.Execute("CREATE TABLE source (" + Join(columns, ", ") + ") ENGINE = Memory");
    connection.Execute(
        "INSERT INTO source VALUES (7, 0, NULL, 'Hello', 'é😀b', NULL, 2.675, 10.5, '1960-01-31', "
        "'2024-03-30 14:02:03.120', '23:30:00', [5, 6], {'k': 'v'}, (40))");
  }

  static void TearDownTestSuite() {
    engine_.reset();
    dir_.reset();
  }

  // The result as text, or the error.
  static std::string Run(const std::vector<Transform>& steps,
                         const std::vector<ColumnDef>& target) {
    try {
      std::string rows =
          engine_->Connect().Query(TransformQuery("source", Columns(), steps, target));
      if (!rows.empty()) rows.pop_back();
      return rows;
    } catch (const Error& error) {
      return error.message().substr(0, 300);
    }
  }

  static std::string Select(const std::string& query) {
    return Run({{.kind = "sql", .query = query}}, {{"x", "Nullable(String)"}});
  }

  static void Expect(const Cases& cases) {
    for (const auto& [sql, value] : cases)
      EXPECT_EQ(Select("select " + sql + " as x from dual"), value) << sql;
  }

  static void ExpectErrors(const Cases& cases) {
    for (const auto& [sql, error] : cases)
      EXPECT_THAT(Select("select " + sql + " as x from dual"), HasSubstr(error)) << sql;
  }

  static inline std::optional<TempDir> dir_;
  static inline std::optional<engine::Engine> engine_;
};

TEST_F(TransformTest, TryCastGivesNullOnlyForItsOwnFailure) {
  Expect({{"try_cast(s as int)", "\\N"},
          {"try_cast('12' as int) + 1", "13"},
          {"try_cast('300' as tinyint)", "\\N"},
          {"try_cast('2024-02-30' as date)", "\\N"},
          {"try_cast(s as decimal(9, 2))", "\\N"}});
  ExpectErrors({{"try_cast(cast(s as int) as double)", "not a valid INT"},
                {"coalesce(try_cast(s as int), cast(s as int))", "not a valid INT"}});
}

TEST_F(TransformTest, Arithmetic) {
  Expect({{"i / 2", "3"},
          {"-i / 2", "-3"},
          {"-i % 4", "-3"},
          {"i / 2.0", "3.5"},
          {"i + none", "\\N"},
          {"i / none", "\\N"},
          {"1 + 2 * (3 - i)", "-7"},
          {"m + 1", "11.50"},
          {"m * m", "110.2500"},
          {"m / 9", "1.17"},
          {"-m / 9", "-1.17"},
          {"m / 3", "3.50"},
          {"m * 1.1", "11.550"},
          {"f / zero", "Infinity"},
          {"case when zero <> 0 then i / zero else -1 end", "-1"}});
  ExpectErrors({{"i / zero", "by zero"},
                {"9223372036854775807 + i", "does not fit a BIGINT"},
                {"s + 1", "takes numbers"}});
}

TEST_F(TransformTest, Numbers) {
  Expect({{"round(f, 2)", "2.68"},
          {"round(2.5)", "3.0"},
          {"round(-2.5)", "-3.0"},
          {"round(25, -1)", "30"},
          {"round(m)", "11"},
          {"ceil(f)", "3.0"},
          {"floor(-f, 1)", "-2.7"},
          {"trunc(f, 2)", "2.67"},
          {"round(1e300)", "1.0E300"},
          {"mod(f, 2)", "0"},
          {"mod(i, 2.5)", "2.0"},
          {"abs(-i)", "7"},
          {"sign(-f)", "-1"},
          {"power(2, 10)", "1024.0"},
          {"sqrt(i + 9)", "4.0"},
          {"round(exp(i), 11)", "1096.63315842846"},
          {"round(exp(-f), 15)", "0.068906828394663"},
          {"round(ln(i), 14)", "1.94591014905531"},
          {"round(tanh(f), 14)", "0.99054857479521"},
          {"log(2, 8)", "3.0"},
          {"log10(1000)", "3.0"},
          {"radians(180) = pi()", "true"},
          {"cos(zero) + sin(zero) + atan2(zero, 1)", "1.0"},
          {"rand() <> rand()", "true"},
          {"uuid() <> uuid()", "true"}});
  ExpectErrors({{"ln(zero)", "out of range"}, {"rand(1)", "RAND with a seed"}});
}

TEST_F(TransformTest, PrintsAsJavaDoes) {
  Expect({{"1e7", "1.0E7"},
          {"1234567.0", "1234567.0"},
          {"0.001", "0.001"},
          {"-0.000125", "-1.25E-4"},
          {"1.5e-9", "1.5E-9"},
          {"0.0", "0.0"},
          {"m", "10.50"},
          {"ts", "2024-03-30T14:02:03.120"},
          {"t", "23:30"},
          {"d", "1960-01-31"},
          {"i > 1", "true"}});
}

TEST_F(TransformTest, Text) {
  Expect({{"length(wide)", "4"},
          {"octet_length(wide)", "7"},
          {"bit_length(s)", "40"},
          {"ascii(wide)", "233"},
          {"chr(233)", "é"},
          {"concat(s, nothing, i, 1.0)", "Hello71.0"},
          {"nothing || 'it''s \\'", "it's \\"},
          {"concat_ws('-', nothing, s, list)", "Hello-5-6"},
          {"upper(wide) || lower(s)", "É😀Bhello"},
          {"left(wide, 3)", "é😀"},
          {"right(wide, 1)", "b"},
          {"left(s, -1) || right(s, -1)", ""},
          {"right(s, 9)", "Hello"},
          {"substring(s, 2, 3)", "ell"},
          {"substr(s, -2)", "lo"},
          {"substr(s, 0, 2)", "He"},
          {"substr(s, 9)", "\\N"},
          {"substr(s, -7, 3)", "H"},
          {"substr(ts, 12)", "14:02:03"},
          {"left(nothing, 1)", "\\N"},
          {"insert(s, 2, 3, '_')", "H_o"},
          {"locate('l', s)", "3"},
          {"locate('l', s, 4)", "4"},
          {"locate('l', s, -1)", "4"},
          {"locate('l', s, -3)", "3"},
          {"instr(wide, 'b')", "4"},
          {"position('x', s)", "0"},
          {"locate('x', nothing)", "0"},
          {"lpad(s, 7, '*+')", "**Hello"},
          {"rpad(s, 6) || '|'", "Hello |"},
          {"lpad(s, 2)", "He"},
          {"trim('  a ') || ltrim('..b.', '.') || rtrim(s, 'o')", "ab.Hell"},
          {"repeat(s, 2) || space(1)", "HelloHello "},
          {"replace(s, 'l')", "Heo"},
          {"replace(s, '', 'x')", "Hello"},
          {"translate(s, 'leo', 'é3')", "H3ééo"},
          {"rawtohex('é')", "00e9"},
          {"hextoraw('00e9')", "é"},
          {"soundex('Ashcraft') || soundex('Tymczak') || soundex('')", "A261T5220000"}});
}

TEST_F(TransformTest, RegularExpressions) {
  Expect({{"regexp_replace(s, '(l+)(o)', '$2\\$$1')", "Heo$ll"},
          {"regexp_like(s, '^h', 'i')", "true"},
          {"regexp_like('a' || chr(10), 'a.')", "false"},
          {"regexp_like('a' || chr(10), 'a.', 'n')", "true"},
          {"regexp_substr(s, '(l)+')", "ll"},
          {"regexp_substr(s, 'x')", "\\N"},
          {"regexp_substr('a1 b2', '([a-z])(\\d)', 1, 2, '', 2)", "2"}});
  ExpectErrors({{"regexp_like(s, 'a(?=b)')", "(?= is not supported"},
                {"regexp_like(s, s)", "written in the query"}});
}

TEST_F(TransformTest, TimesHaveNoZone) {
  // Berlin's clocks went forward in the night after `ts`.
  Expect({{"dateadd(ts, 24, 'HOUR')", "2024-03-31T14:02:03.120"},
          {"dateadd(d, 1, 'month')", "1960-02-29"},
          {"dateadd(d, 1)", "1960-02-01"},
          {"dateadd(t, 45, 'MINUTE')", "00:15"},
          {"datediff(d, ts)", "23435"},
          {"datediff(d, ts, 'YEAR')", "64"},
          {"datediff(d, dateadd(d, 29), 'MONTH')", "0"},
          {"datediff(ts, dateadd(ts, -119, 'MINUTE'), 'HOUR')", "-1"},
          {"date_trunc(ts, 'MONTH')", "2024-03-01T00:00"},
          {"dayname(d) || monthname(ts)", "SundayMarch"},
          {"day_of_week(d)", "7"},
          {"extract(DOW from d)", "0"},
          {"extract(MILLISECOND from ts)", "120"},
          {"year(d) + quarter(ts) + hour(t)", "1984"},
          {"week(ts)", "14"},
          {"extract(WEEK from to_date('2021-01-01', 'yyyy-MM-dd'))", "0"},
          {"formatdatetime(ts, 'yyyy/MM/dd''T''hh:mm a SSS EEE')", "2024/03/30T02:02 PM 120 Sat"},
          {"to_char(d, 'yyMMdd')", "600131"},
          {"parsedatetime('05.03.2024 10:11', 'dd.MM.yyyy HH:mm')", "2024-03-05T10:11"},
          {"is_date('2024-02-30', 'yyyy-MM-dd')", "false"},
          {"from_unixtime(i, 'HH:mm:ss')", "01:00:07"},
          {"from_unixtime(i, 'HH:mm', 'UTC-03:30')", "20:30"},
          {"cast(now() as date) = current_date", "true"}});
  ExpectErrors({{"to_date(s, 'yyyyMMdd')", "does not match yyyyMMdd"},
                {"formatdatetime(ts, 'YYYY')", "YYYY is not supported"}});
  const Transform next_day = {.kind = "sql", .query = "select dateadd(ts, 1) x from dual"};
  EXPECT_EQ(Run({next_day}, {{"x", "DateTime64(3, 'Asia/Tokyo')"}}), "2024-03-31 14:02:03.120000");
}

TEST_F(TransformTest, CastsAndChoices) {
  Expect({{"cast('12' as int) + 1", "13"},
          {"cast(f as bigint)", "2"},
          {"cast(f as decimal(9, 1))", "2.7"},
          {"cast('1.01' as decimal(9, 1))", "1.1"},
          {"cast(i as double)", "7.0"},
          {"cast(nothing as int)", "\\N"},
          {"cast('2024-02-29T01:02:03' as timestamp)", "2024-02-29T01:02:03"},
          {"cast(ts as time)", "14:02:03.120"},
          {"cast('TRUE' as boolean)", "true"},
          {"coalesce(none, f)", "2.675"},
          {"ifnull(nothing, i)", "7"},
          {"nullif(i, 7)", "\\N"},
          {"case i when 1 then 'a' when 7 then 'b' end", "b"},
          {"case when none > 1 then 1 else m end", "10.50"},
          {"who.age + list[1]", "46"},
          {"tags.k || tags['other']", "v"},
          {"dual.i", "7"}});
  ExpectErrors({{"cast(s as int)", "not a valid INT"},
                {"cast('3000000000' as int)", "not a valid INT"},
                {"cast('2024-02-30' as date)", "not a valid DATE"}});
}

TEST_F(TransformTest, ConditionsHaveTwoValues) {
  Expect({{"none != 1", "true"},
          {"none = none", "false"},
          {"none != none", "false"},
          {"not none > 1", "true"},
          {"i in (1, 7.0)", "true"},
          {"i not in (1, null)", "true"},
          {"none not in (1)", "false"},
          {"s like 'H_l%' and s not like 'h%'", "true"},
          {"i between 7 and 8 or false", "true"},
          {"none is not null", "false"}});
}

TEST_F(TransformTest, AnAliasDoesNotShadowItsColumn) {
  EXPECT_EQ(Run({{.kind = "sql", .query = "select i + 1 as i, i as j from t where i = 7"}},
                {{"i", "Int8"}, {"j", "Int8"}}),
            "8\t7");
  EXPECT_EQ(Select("select i / zero as x from t where zero > 0"), "");
}

TEST_F(TransformTest, StepsFollowOneAnother) {
  const std::vector<Transform> steps = {{"exclude", {"f"}},
                                        {"include", {"s", "i"}, {"i", "s"}},
                                        {.kind = "sql", .query = "select *, s * 2 twice from t"}};
  EXPECT_EQ(Run(steps, {{"i", "String"}, {"twice", "Int8"}, {"f", "Float64"}}), "Hello\t14");
}

TEST_F(TransformTest, RefusesByName) {
  EXPECT_THAT(Select("select i from a join b on 1 = 1"), HasSubstr("JOIN is not"));
  EXPECT_THAT(Select("select i from a group by i"), HasSubstr("GROUP BY is not"));
  EXPECT_THAT(Select("select i from a limit 1"), HasSubstr("LIMIT is not"));
  EXPECT_THAT(Select("select i from (select 1)"), HasSubstr("subquery"));
  EXPECT_THAT(Select("select " + std::string(5000, '(') + " from a"), HasSubstr("200 levels"));
  ExpectErrors({{"toString(i)", "TOSTRING is not supported"},
                {"upper(i)", "argument 1 of UPPER must be a string"}});
}

}  // namespace
}  // namespace partload::transform
