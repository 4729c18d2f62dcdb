#include "engine/engine.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/file.h"

namespace partload::engine {
namespace {

TEST(EngineTest, InsertsAndStreamsInTheGivenZone) {
  const TempDir dir;
  const Engine engine({.path = dir.path(), .time_zone = "Asia/Shanghai"});
  Connection writer = engine.Connect();
  writer.Execute("CREATE TABLE t (ts DateTime) ENGINE = Memory");
  InsertStream insert(writer, "INSERT INTO t", "TSV");
  insert.Append("17093");
  insert.Append("23200\n");
  insert.Finish();

  Connection reader = engine.Connect();
  EXPECT_EQ(reader.Query("SELECT toYYYYMMDD(ts) FROM t"), "20240302\n");
  uint64_t rows = 0;
  reader.Stream("SELECT number FROM numbers(200000)", "Native",
                [&](std::string_view, uint64_t count) { rows += count; });
  EXPECT_EQ(rows, 200000U);
  try {
    reader.Execute("SELECT * FROM missing");
    FAIL() << "the query should have failed";
  } catch (const Error& error) {
    EXPECT_EQ(error.server_code(), 60);
  }
}

}  // namespace
}  // namespace partload::engine
