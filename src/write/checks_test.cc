#include "write/checks.h"

#include <gtest/gtest.h>

namespace partload::write {
namespace {

// The ids of the checks that fail for a column of this type, on one replica.
std::string Failures(const std::string& type, const std::string& version,
                     const std::string& zone = "UTC") {
  const Table table{.engine = "MergeTree",
                    .create_query = "CREATE TABLE t (c " + type + ") ENGINE = MergeTree ORDER BY 1",
                    .columns = {{"c", type}}};
  const Replica replica{
      .version = version, .time_zone = zone, .merge_tree_settings = {{"index_granularity", "8"}}};
  const std::vector<Shard> shards = {{.replicas = {replica}}};
  const Plan plan{.recipe = {.layout = {.target = table,
                                        .local = table,
                                        .shards = TraitsOf(shards),
                                        .version = "26.11",
                                        .time_zone = "UTC"}},
                  .placement = {shards}};
  std::string ids;
  for (const Check& check : CheckTableForParts(plan)) {
    if (check.level == Check::Level::kFail) ids += check.id;
  }
  return ids;
}

TEST(CheckTable, RefusesWhatAReplicaWouldReadDifferently) {
  EXPECT_EQ(Failures("JSON", "25.5.2"), "");
  EXPECT_EQ(Failures("Array(JSON(n UInt8))", "24.8.4"), "version");
  EXPECT_EQ(Failures("AggregateFunction(1, uniq, UInt8)", "26.11.1"), "version");
  EXPECT_EQ(Failures("UInt8", "1.1.54388"), "version");
  EXPECT_EQ(Failures("UInt8", "25.5.2", "Etc/UTC"), "");
  EXPECT_EQ(Failures("UInt8", "25.5.2", "Asia/Tokyo"), "time-zone");
}

}  // namespace
}  // namespace partload::write
