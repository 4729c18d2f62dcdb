// How databases and other programs spell what they export. This file is only data: the parsers go
// through its tables, so one more spelling is one more line here.
#pragma once

#include <string_view>

namespace partload::types {

// They mean NULL, in any letter case, where they cannot be a value.
constexpr std::string_view kNullWords[] = {"na",  "n/a", "null", "none",   "nil",
                                           "nan", "nat", "#n/a", "(null)", "<na>"};

// NULL in ClickHouse's JSONStrings formats.
constexpr std::string_view kJsonStringsNull = "ᴺᵁᴸᴸ";

// False before true. The first kCommonBoolWords are those of JSON, Python and PostgreSQL.
constexpr std::string_view kBoolWords[] = {"false",   "true",   "f",        "t",      "0",   "1",
                                           "no",      "yes",    "n",        "y",      "off", "on",
                                           "disable", "enable", "disabled", "enabled"};
constexpr size_t kCommonBoolWords = 4;

// Times that do not go "date, time, offset". Beside the directives of --date-format, there are:
//   %J  a date in any common spelling      %K  a time of day, and the spaces behind it
//   %L  the same with points for colons    %N  a zone's abbreviation    %O  its long name
// A zone's name is passed over, so it may only follow an offset.
constexpr std::string_view kTimePatterns[] = {
    "%a %b %d %K%Y",     // ctime
    "%a %b %d %K%z %Y",  // date(1), Java's Date, Twitter
    "%a %b %d %K%Y %z",  // git
    "%b %d %K%Y",        // ctime without the weekday
    "%b %d %K%z %Y",     // OpenSSL
    "%J %L",             // Oracle's TIMESTAMP
    "%J %L%z",           // Oracle's TIMESTAMP WITH TIME ZONE
    "%J-%L",             // Db2
    "%J %I:%M:%S:%f%p",  // SQL Server's style 109
    "%J %K%z %N",        // Go
    "%J %K%z (%O)",      // JavaScript
    "%JT%K%z[%O]",       // Java's ZonedDateTime
};

// Hive puts the first between the elements of a collection, and each next one a level further in.
// A map takes two levels: one between its entries, and one between key and value.
constexpr std::string_view kHiveSeparators = "\x02\x03\x04\x05\x06\x07\x08";

// MongoDB's Extended JSON writes a value as an object with one of these keys.
struct JsonWrapper {
  enum class Holds { kText, kNumber, kTime };  // A time is text, or milliseconds since 1970.

  std::string_view key;
  Holds holds;
};
constexpr JsonWrapper kJsonWrappers[] = {
    {"$date", JsonWrapper::Holds::kTime},           {"$oid", JsonWrapper::Holds::kText},
    {"$uuid", JsonWrapper::Holds::kText},           {"$numberInt", JsonWrapper::Holds::kNumber},
    {"$numberLong", JsonWrapper::Holds::kNumber},   {"$numberDouble", JsonWrapper::Holds::kNumber},
    {"$numberDecimal", JsonWrapper::Holds::kNumber}};

// Avro's names for a number of time units, as "logicalType" or Kafka Connect's "connect.name".
// The engine knows timestamp-millis and timestamp-micros by itself.
struct AvroTime {
  std::string_view name;
  std::string_view type;
};
constexpr AvroTime kAvroTimes[] = {
    {"local-timestamp-millis", "DateTime64(3, 'UTC')"},
    {"local-timestamp-micros", "DateTime64(6, 'UTC')"},
    {"local-timestamp-nanos", "DateTime64(9, 'UTC')"},
    {"timestamp-nanos", "DateTime64(9, 'UTC')"},
    {"time-millis", "Time64(3)"},
    {"time-micros", "Time64(6)"},
    {"org.apache.kafka.connect.data.Timestamp", "DateTime64(3, 'UTC')"},
    {"org.apache.kafka.connect.data.Time", "Time64(3)"},
    {"org.apache.kafka.connect.data.Date", "Date32"},
    {"io.debezium.time.Date", "Date32"},
    {"io.debezium.time.Timestamp", "DateTime64(3, 'UTC')"},
    {"io.debezium.time.MicroTimestamp", "DateTime64(6, 'UTC')"},
    {"io.debezium.time.NanoTimestamp", "DateTime64(9, 'UTC')"},
    {"io.debezium.time.Time", "Time64(3)"},
    {"io.debezium.time.MicroTime", "Time64(6)"},
    {"io.debezium.time.NanoTime", "Time64(9)"}};

// The line that ends the data of PostgreSQL's COPY and pg_dump.
constexpr std::string_view kEndOfCopy = "\\.";

// Lines that clients print below a result, as patterns for fnmatch().
constexpr const char* kFooterLines[] = {"([0-9]* row)",
                                        "([0-9]* rows)",  // psql
                                        "([0-9]* row* affected)",
                                        "Completion time: [0-9]*",            // SQL Server
                                        "[0-9]* row* selected.",              // Oracle
                                        "[0-9]* row* selected (* seconds)"};  // Beeline

// How a row of totals starts, in any letter case, and perhaps with a colon.
constexpr std::string_view kTotalsLabels[] = {
    "total",  "totals", "grand total",   "sum",           "summe", "gesamt", "gesamtergebnis",
    "totale", "totaal", "total general", "total général", "合计",  "总计",   "合計"};

// How pandas and Spark name a dataframe's row numbers, where they name them at all.
constexpr std::string_view kIndexPrefixes[] = {"Unnamed: 0", "__index_level_"};

}  // namespace partload::types
