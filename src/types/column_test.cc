// What is refused, and why. read/text/values_test.cc checks what is taken, against the engine.
#include "types/column.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "types/block_writer.h"
#include "types/dictionary.h"

namespace partload::types {
namespace {

using testing::HasSubstr;

// Goes the way of a reader: the fast path first.
std::string Refusal(const std::string& type, std::string_view text,
                    const Spelling& spelling = {.decimal = 0}) {
  BlockWriter writer({{"v", type}}, spelling);
  Bytes scratch;
  const std::string_view padded = Padded(text, scratch);
  const Fault fault = writer.Fill(0, &padded, 1, [&](size_t, Value& value) {
    value = {Value::Form::kField, text};
    return Fault();
  });
  return fault ? fault.reason() + " | " + fault.hint() : "taken";
}

struct RefusedValue {
  const char* type;
  const char* text;
  const char* reason;
};

void ExpectRefused(const std::vector<RefusedValue>& cases) {
  for (const auto& [type, text, reason] : cases)
    EXPECT_THAT(Refusal(type, text), HasSubstr(reason)) << type << " " << text;
}

TEST(ColumnTest, RefusesNumbersThatWouldChange) {
  ExpectRefused({
      {"UInt8", "256", R"(column v: "256" does not fit UInt8 (0 to 255))"},
      {"UInt64", "-1", "does not fit"},
      {"Int8", "-129", "(-128 to 127)"},
      {"Int8", "128", "does not fit"},
      {"Int64", "9223372036854775808", "does not fit"},
      {"UInt64", "18446744073709551616", "does not fit"},
      {"UInt64", "36893488147419103233", "does not fit"},
      {"Int128", "170141183460469231731687303715884105728", "does not fit"},
      {"UInt256", "115792089237316195423570985008687907853269984665640564039457584007913129639936",
       "does not fit"},
      {"Int32", "1e999999999999", "does not fit"},
      {"Int32", "1.5", "not a whole number"},
      {"Int32", "12x", "not a valid Int32"},
      {"Int32", "-", "not a valid"},
      {"Int32", "1.000", "--decimal"},
      {"Float64", "1,234", "--decimal"},
      {"Float64", "1,23,4", "not a valid"},
      {"Float64", ".", "not a valid"},
      {"Float32", "1e39", "does not fit"},
      {"Float64", "1e-400", "does not fit"},
      {"Decimal(9, 2)", "1.239", "would lose digits"},
      {"Decimal(5, 2)", "1000", "3 digits before the point"},
      {"Decimal(18, 17)", "185", "does not fit"},
      {"Bool", "2", "not a valid Bool"},
      {"Int32", "NA", "means NULL"},
  });
  EXPECT_THAT(Refusal("Float64", "1.234", {.decimal = ','}), HasSubstr("--decimal"));
  EXPECT_THAT(Refusal("Float64", "12,5", {.decimal = '.'}), HasSubstr("the decimal mark is '.'"));
}

TEST(ColumnTest, RefusesDatesThatWouldChange) {
  ExpectRefused({
      {"Date", "2024-02-30", "not a day of the calendar"},
      {"Date32", "2100-02-29", "not a day of the calendar"},
      {"Date", "2024-13-01", "not a day of the calendar"},
      {"Date", "0000-00-00", "--null"},
      {"Date", "1969-12-31", "outside the range"},
      {"Date", "2149-06-07", "outside the range"},
      {"Date32", "1899-12-31", "outside the range"},
      {"Date32", "2300-01-01", "outside the range"},
      {"Date", "2024-01-02 03:04:05", "would lose its time of day"},
      {"Date", "01/02/2024", "--date-format '%d/%m/%Y'"},
      {"Date", "13/01/24", "--date-format"},
      {"Date", "45292", "--date-format"},
      {"DateTime", "2024-01-02 24:00:00", "not a time of day"},
      {"DateTime", "2024-01-02 03:04:05.1", "would lose digits"},
      {"DateTime", "2024-01-02 03:04:05 EST", "not a valid"},
      {"DateTime", "2106-02-07 06:28:16", "outside the range"},
      {"DateTime('Asia/Tokyo')", "1970-01-01 08:59:59", "outside the range"},
      {"DateTime64(3)", "2024-01-02 03:04:05.1234", "would lose digits"},
      {"DateTime64(3)", "9999-12-31 00:00:00", "outside the range"},
      {"DateTime64(9)", "2262-04-12 00:00:00", "outside the range"},
      {"Time", "1000:00:00", "not a valid"},
      {"Time64(1)", "1:00:00.25", "would lose digits"},
  });
  EXPECT_THAT(Refusal("Date", "01/13/2024", {.date_order = 'd'}), HasSubstr("the day first"));
  EXPECT_THROW(Refusal("Date", "", {.date_format = "%Y %q"}), Error);
  EXPECT_THROW(Refusal("DateTime('Mars/Olympus')", ""), Error);
}

TEST(ColumnTest, RefusesAtAnyDepth) {
  ExpectRefused({
      {"FixedString(2)", "abc", "has 3 bytes"},
      {"Enum8('apple' = 1)", "aple", "did you mean apple?"},
      {"Enum8('apple' = 1)", "2", "not in the column's Enum"},
      {"UUID", "61f0c404-5cb3-11e7-907b-a6006ad3dbaz", "not a valid UUID"},
      {"IPv4", "1.2.3.256", "not a valid IPv4"},
      {"IPv6", "1::2::3", "not a valid IPv6"},
      {"Array(UInt8)", "[1,300]", R"(column v: element 2: "300" does not fit)"},
      {"Array(UInt8)", "[NULL]", "NULL does not fit"},
      {"Array(UInt8)", "[1,2", "no closing bracket"},
      {"Array(UInt8)", "[1,]", "lacks a value"},
      {"Array(UInt8)", "[1]]", "goes on after"},
      {"Map(Int8, Array(Date))", "{1:['2023-02-29']}", R"(key "1": element 1: "2023-02-29")"},
      {"Map(Int8, Int8)", "{200:1}", "does not fit"},
      {"Tuple(Int8, Int8)", "(1,2,3)", "has 3 elements"},
      {"Tuple(size Int8)", R"({"sise":1})", "did you mean size?"},
      {"Tuple(a Int8)", R"({"a":1,"a":2})", "twice"},
      {"Variant(Date, UInt8)", "300", "fits no type"},
      {"JSON(a.b UInt8)", R"({"a":{"b":300}})", "does not fit UInt8"},
      {"JSON", R"({"a":[18446744073709551617]})", "does not fit"},
      {"JSON", R"({"a":"\ud800"})", "not valid JSON"},
  });
  const auto nested = [](size_t depth) {
    return R"({"a":)" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + "}";
  };
  EXPECT_EQ(Refusal("JSON", nested(kDeepestValue)), "taken");
  EXPECT_THAT(Refusal("JSON", nested(kDeepestValue + 1)), HasSubstr("limit of 100 levels"));
}

TEST(ColumnTest, ARolledBackRowLeavesNothing) {
  const auto block = [](bool with_bad_row) {
    BlockWriter writer(
        {{"a", "Int8", true}, {"b", "Map(String, Tuple(Nullable(Int8), Variant(Date, UInt8)))"}},
        {});
    for (const std::string_view map : {"{'x':(1,2)}", "{'y':(3,4),'z':(5,300)}", "{}"}) {
      if (map.ends_with("300)}") && !with_bad_row) continue;
      EXPECT_FALSE(writer.Append(0, {}));
      writer.Append(1, {Value::Form::kField, map}) ? writer.RollBack() : writer.Commit(1);
    }
    EXPECT_EQ(writer.rows(), 2);
    Bytes out;
    writer.Write(out);
    return std::string(out.bytes());
  };
  EXPECT_EQ(block(true), block(false));
}

TEST(ColumnTest, ShowsAnyBytesOnOneLine) {
  EXPECT_EQ(Show("é\n\xFF\x1B"), R"("é\n\xFF\x1B")");
  EXPECT_LT(Show(std::string(100000, 'x')).size(), 120);
}

}  // namespace
}  // namespace partload::types
