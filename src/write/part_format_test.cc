#include "write/part_format.h"

#include <gtest/gtest.h>

namespace partload::write {
namespace {

TEST(PartSettings, TakesTheOlderFormWhereReplicasDiffer) {
  Layout layout{.version = "25.3"};
  layout.shards.merge_tree_settings = {{{"compress_marks", "1"},
                                        {"compress_primary_key", "1"},
                                        {"string_serialization_version", "with_size_stream"}},
                                       {{"compress_marks", "1"}, {"compress_primary_key", "0"}}};
  const Definition table = Definition::Parse(
      "CREATE TABLE t (a UInt8) ENGINE = MergeTree ORDER BY a "
      "SETTINGS storage_policy = 's3', index_granularity_bytes = 4096");
  EXPECT_EQ(PartSettings(layout, table,
                         {"compress_marks", "compress_primary_key", "index_granularity_bytes",
                          "string_serialization_version"}),
            (Settings{{"compress_marks", "'1'"},
                      {"compress_primary_key", "'0'"},
                      {"index_granularity_bytes", "4096"},
                      {"string_serialization_version", "'single_stream'"}}));
}

}  // namespace
}  // namespace partload::write
