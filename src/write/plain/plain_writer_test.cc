// The engine is the oracle: both writers get the same rows, and their parts are compared.
#include <map>
#include <random>

#include "write/builder_fixture.h"
#include "write/part_sizes.h"

namespace partload::write {
namespace {

struct Kind {
  const char* type;
  const char* value;  // SQL over `h`, a hash of the row and the column.
  bool is_key;
};

constexpr Kind kKinds[] = {
    {"UInt8", "h % 3", true},
    {"Int16", "toInt16(h)", true},
    {"Int64", "toInt64(h)", true},
    {"UInt64", "h", true},
    {"Date", "toDate(19000 + h % 70)", true},
    {"Date32", "toDate32('1960-01-01') + h % 9000", true},
    {"DateTime64(3, 'Asia/Tokyo')", "fromUnixTimestamp64Milli(toInt64(h % 9999999) - 5000000)",
     true},
    {"Decimal(9, 2)", "toDecimal32(toInt16(h), 2)", true},
    {"Enum8('it\\'s' = -1, 'b' = 2)", "toInt8(h % 2 * 3 - 1)", true},
    {"IPv4", "toUInt32(h)", true},
    {"Bool", "h % 2", true},
    {"LowCardinality(String)", "repeat('é', h % 4)", true},
    {"LowCardinality(String)", "toString(h % (1 + intDiv(number, 8)))", true},
    {"LowCardinality(String)", "hex(h)", true},
    {"Float64", "if(h % 9 = 0, nan, h / 7)", false},
    {"Int256", "-toInt256(h) * h", false},
    {"UUID", "reinterpretAsUUID(MD5(toString(h)))", false},
    {"FixedString(3)", "left(hex(h), h % 4)", false},
    {"String", "repeat(hex(h), if(h % 4999 = 0, 99999, h % 9))", false},
    {"Nullable(String)", "nullIf(toString(h % 5), '1')", false},
    {"Nullable(Int32)", "NULL", false},
    {"Array(UInt16)", "range(h % 3 * (number > 6000))", false},
    {"Array(Array(Nullable(String)))",
     "arrayMap(i -> arrayMap(j -> nullIf(toString(j), '1'), range(i)), range(h % 4))", false},
};

// What makes the engine's part take the same form.
constexpr char kSameForm[] = "index_granularity_bytes = 1000000000, index_granularity = ";

class PlainWriterTest : public BuilderTest {
 protected:
  void Define(const std::string& definition) {
    Create(definition);
    recipe_.layout.shards.versions = {recipe_.layout.version};
    // A replica that lacks the newer settings gets the oldest form of part.
    recipe_.layout.shards.merge_tree_settings = {
        {{"index_granularity_bytes", "10485760"}, {"assign_part_uuids", "1"}}};
  }

  // Loads into test.s1, and renames that.
  void LoadAs(const std::string& name, bool engine, const std::string& select) {
    recipe_.build.only_engine_writes = engine;
    const size_t before = parts_.size();
    Load({select});
    // Only this writer gives its folders such a name.
    own_parts_[name] = std::ranges::count_if(
        std::span(parts_).subspan(before),
        [](const BuiltPart& part) { return Contains(part.path, "/work/plain-"); });
    Query(fmt::format("RENAME TABLE test.s1 TO test.{}", name));
    Query(fmt::format("CREATE TABLE test.s1 AS test.{}", name));
    Query("SYSTEM STOP MERGES test.s1");
  }

  // The decompressed streams, and the files that have one right content, by partition and name.
  std::map<std::string, std::string> Files(const std::string& table) {
    std::map<std::string, std::string> files;
    for (const std::string& line :
         Split(Query(fmt::format("SELECT partition_id, path FROM system.parts WHERE active AND "
                                 "database = 'test' AND table = '{}'",
                                 table)),
               '\n')) {
      const std::vector<std::string> part = Split(line, '\t');
      for (const std::string& name : ListDirectory(part[1])) {
        const bool stream = name.ends_with(".bin");
        const bool fixed = name.ends_with(".idx") || name.ends_with(".dat") ||
                           name == "count.txt" || name == "columns.txt";
        // A dictionary may list its keys in any order.
        if (name.starts_with("dictionary") || (!stream && !fixed)) continue;
        const std::string bytes = ReadFile(part[1] + name);
        files[part[0] + "/" + name] = stream && !bytes.empty() ? DecodeFrames(bytes) : bytes;
      }
    }
    return files;
  }

  void ExpectSame(const std::string& select) {
    const auto digest = [&](const char* table) {
      return Query(fmt::format("SELECT count(), sum(cityHash64(toString(tuple(*)))) FROM ({})",
                               fmt::format(fmt::runtime(select), table)));
    };
    EXPECT_EQ(digest("test.ours"), digest("test.engines")) << select;
  }

  std::map<std::string, size_t> own_parts_;  // By table.
};

class RandomTableTest : public PlainWriterTest, public testing::WithParamInterface<int> {};

TEST_P(RandomTableTest, HasTheEnginesStreamsAndAnswers) {
  std::mt19937 random(GetParam());
  std::vector<std::string> columns = {"n UInt64"};
  std::vector<std::string> values = {"number AS n"};
  std::vector<std::string> keys;
  const bool compact = GetParam() % 2 == 1;
  if (compact) {  // Small compact parts are the engine's.
    columns.emplace_back("padding String");
    values.emplace_back("repeat('-', 500) AS padding");
  }
  for (const Kind& kind : kKinds) {
    if (random() % 2 == 0) continue;
    const bool dictionary = std::string_view(kind.type).starts_with("Low");
    const std::string name =
        fmt::format("`{} {}é`", dictionary ? "dictionary" : "c", columns.size());
    columns.push_back(fmt::format("{} {}", name, kind.type));
    values.push_back(fmt::format("arrayMap(h -> CAST({} AS {}), [cityHash64(number, {})])[1] AS {}",
                                 kind.value, dictionary ? "String" : kind.type, random(), name));
    if (kind.is_key) keys.push_back(name);
  }
  std::ranges::shuffle(keys, random);
  std::ranges::shuffle(values, random);
  const std::string partitioned = keys.empty() ? "n" : keys.back();
  keys.resize(std::min<size_t>(keys.size(), random() % 4));
  const std::string key = "tuple(" + Join(keys, ", ") + ")";
  const std::string partitions[] = {
      "", "PARTITION BY intDiv(n, 11000)",
      "PARTITION BY (cityHash64(" + partitioned + ") % 2, toString(n > 15000))"};
  const int granules[] = {100, 1000, 8192};
  Define(fmt::format(
      "({}) ENGINE = MergeTree {} ORDER BY {} SETTINGS min_bytes_for_wide_part = {}, {}{}",
      Join(columns, ", "), partitions[random() % 3], key, compact ? kGiB : 0, kSameForm,
      granules[random() % 3]));
  SCOPED_TRACE(recipe_.layout.local.create_query);
  const std::string select = fmt::format("SELECT {} FROM numbers(20000)", Join(values, ", "));
  LoadAs("ours", false, select);
  LoadAs("engines", true, select);

  if (compact) {
    // Only answers are compared: the engine joins a short last granule to the one before it.
    EXPECT_GE(own_parts_.at("ours"), 1);
  } else {
    EXPECT_EQ(own_parts_.at("ours"), parts_.size() / 2);
    EXPECT_TRUE(Files("ours") == Files("engines"));
  }
  EXPECT_EQ(own_parts_.at("engines"), 0);
  EXPECT_EQ(Query("SELECT DISTINCT part_type FROM system.parts WHERE database = 'test'"),
            compact ? "Compact" : "Wide");
  EXPECT_EQ(Query("CHECK TABLE test.ours SETTINGS check_query_single_value_result = 1"), "1");
  ExpectSame("SELECT *, _part_offset, _partition_id FROM {}");
  ExpectSame("SELECT * FROM {} WHERE n BETWEEN 10990 AND 11010");
  for (const std::string& column : keys) {
    for (const char* relation : {"=", "<", ">="}) {
      ExpectSame(
          fmt::format("SELECT * FROM {{}} WHERE {0} {1} (SELECT {0} FROM test.engines "
                      "WHERE n = {2})",
                      column, relation, random() % 20000));
    }
  }
  if (!keys.empty()) {
    ExpectSame(fmt::format("SELECT {0} FROM {{}} ORDER BY {0} DESC LIMIT 3000", keys[0]));
  }
  Query("SYSTEM START MERGES test.ours");
  Query("OPTIMIZE TABLE test.ours FINAL");
  ExpectSame("SELECT * FROM {}");
}

// PARTLOAD_PROPERTY_CASES asks for more, as it does of the other property tests.
int TableCount() {
  const char* const cases = std::getenv("PARTLOAD_PROPERTY_CASES");
  return cases == nullptr ? 12 : std::stoi(cases);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomTableTest, testing::Range(0, TableCount()));

TEST_F(PlainWriterTest, ACompactPartOfWholeGranulesHasTheEnginesBytes) {
  std::vector<std::string> columns = {"n UInt64"};
  std::vector<std::string> values = {"number AS n"};
  for (const Kind& kind : kKinds) {
    if (std::string_view(kind.type).starts_with("Low")) continue;
    const size_t number = columns.size();
    columns.push_back(fmt::format("c{} {}", number, kind.type));
    values.push_back(fmt::format("arrayMap(h -> CAST({} AS {}), [cityHash64(number)])[1] AS c{}",
                                 kind.value, kind.type, number));
  }
  std::ranges::reverse(values);
  Define(fmt::format(
      "({}) ENGINE = MergeTree ORDER BY (c1, n) SETTINGS min_bytes_for_wide_part = {}, {}1000",
      Join(columns, ", "), kGiB, kSameForm));
  const std::string select = fmt::format("SELECT {} FROM numbers(20000)", Join(values, ", "));
  LoadAs("ours", false, select);
  LoadAs("engines", true, select);

  EXPECT_EQ(own_parts_.at("ours"), 1);
  EXPECT_TRUE(Files("ours").contains("all/data.bin"));
  EXPECT_TRUE(Files("ours") == Files("engines"));
  EXPECT_EQ(Query("SELECT uniqExact(uncompressed_hash_of_compressed_files, marks, marks_bytes) "
                  "FROM system.parts WHERE database = 'test'"),
            "1");
}

TEST_F(PlainWriterTest, LeavesRowsOfTwoPartitionsInOneBucketToTheEngine) {
  Define(
      "(k UInt64) ENGINE = MergeTree PARTITION BY k ORDER BY k "
      "SETTINGS min_bytes_for_wide_part = 0");
  // Their hashes are equal in the 32 bits that name a bucket.
  LoadAs("ours", false, "SELECT toUInt64(arrayJoin([81646, 187680])) AS k");
  EXPECT_EQ(Query("SELECT _partition_id FROM test.ours WHERE k = 81646"), "81646");
  EXPECT_EQ(parts_.size(), 2);
  EXPECT_EQ(own_parts_.at("ours"), 0);
}

TEST_F(PlainWriterTest, FindsThePartitionsRangeInMoreRowsThanOneBlock) {
  Define(
      "(t DateTime64(3, 'UTC')) ENGINE = MergeTree PARTITION BY toYYYYMM(t) ORDER BY tuple() "
      "SETTINGS min_bytes_for_wide_part = 0");
  share_.memory_bytes = 4 * kGiB;
  LoadAs(
      "ours", false,
      "SELECT fromUnixTimestamp64Milli(toInt64(number + 1000), 'UTC') AS t FROM numbers(1500000)");
  EXPECT_EQ(own_parts_.at("ours"), 1);
  EXPECT_EQ(
      Query("SELECT partition_id, toUInt32(min_time), toUInt32(max_time), uuid FROM system.parts "
            "WHERE table = 'ours'"),
      "197001\t1\t1500\t" + parts_.at(0).uuid);
}

TEST_F(PlainWriterTest, LeavesWhatItDoesNotKnowToTheEngine) {
  const std::string plain = ") ENGINE = MergeTree ORDER BY k";
  int number = 0;
  for (const std::string& definition : {
           "(k UInt64 CODEC(ZSTD), v UInt64" + plain + " SETTINGS",
           "(k UInt64, v UInt64, INDEX i v TYPE minmax" + plain + " SETTINGS",
           "(k UInt64, v UInt64, PROJECTION p (SELECT count())" + plain + " SETTINGS",
           "(k UInt64, v UInt64, CONSTRAINT c CHECK k < 9" + plain + " SETTINGS",
           "(k UInt64, v UInt64, m UInt64 MATERIALIZED k" + plain + " SETTINGS",
           "(k UInt64, v UInt64" + plain + " TTL toDate(k + 60000) SETTINGS",
           "(k UInt64, v UInt64" + plain + " DESC SETTINGS allow_experimental_reverse_key = 1,",
           "(k UInt64, v UInt64" + plain + " + 1 SETTINGS",
           "(k UInt64, v UInt64" + plain + " SETTINGS add_minmax_index_for_numeric_columns = 1,",
           std::string(
               "(k UInt64, v UInt64) ENGINE = MergeTree PRIMARY KEY k ORDER BY (k, v) SETTINGS"),
           std::string("(k UInt64, v UInt64) ENGINE = ReplacingMergeTree ORDER BY k SETTINGS"),
       }) {
    recipe_ = {};
    Query("DROP TABLE IF EXISTS test.s1 SYNC");
    Define(definition + " min_bytes_for_wide_part = 0");
    const std::string name = fmt::format("t{}", ++number);
    LoadAs(name, false, "SELECT number AS k, number AS v FROM numbers(3)");
    EXPECT_EQ(own_parts_.at(name), 0) << definition;
  }
}

}  // namespace
}  // namespace partload::write
