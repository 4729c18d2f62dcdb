#include <gtest/gtest.h>

#include "store/shell/nodes.h"
#include "store/shell/pump.h"

namespace partload::store {
namespace {

TEST(MapPathTest, ReplacesTheLongestWholePrefix) {
  const std::map<std::string, std::string> map = {{"/var/lib/ch/", "/mnt/a"},
                                                  {"/var/lib/ch/store", "/mnt/b/"}};
  EXPECT_EQ(MapPath(map, "/var/lib/ch/data/t"), "/mnt/a/data/t");
  EXPECT_EQ(MapPath(map, "/var/lib/ch/store/t"), "/mnt/b/t");
  EXPECT_EQ(MapPath(map, "/var/lib/ch2/t"), "/var/lib/ch2/t");
  EXPECT_EQ(MapPath({{"/", "/root"}}, "/t"), "/root/t");
}

TEST(PumpTest, StreamsBothWays) {
  const std::string bytes(5 * kMiB, 'x');
  const std::optional<RunResult> result =
      PumpedProgram({.argv = {"sh", "-c", "cat; echo no >&2; exit 3"}})
          .Run({.feed = FeedOf(bytes), .silence = std::chrono::seconds(60)});
  ASSERT_TRUE(result);
  EXPECT_TRUE(result->out == bytes);
  EXPECT_EQ(result->err, "no\n");
  EXPECT_EQ(result->status, 3);
}

TEST(PumpTest, LeavesAProgramRunningOnceItHasAnswered) {
  PumpedProgram cat({.argv = {"cat"}});
  for (const std::string line : {"one\n", "two\n"}) {
    const std::optional<RunResult> result =
        cat.Run({.feed = FeedOf(line),
                 .silence = std::chrono::seconds(60),
                 .answered = [](const RunResult& so_far) { return so_far.out.ends_with('\n'); }});
    EXPECT_EQ(result.value_or(RunResult()).out, line);
    EXPECT_TRUE(cat.running());
  }
}

TEST(PumpTest, GivesUpOnSilence) {
  EXPECT_FALSE(PumpedProgram({.argv = {"sleep", "600"}}).Run({.silence = Duration(100)}));
}

}  // namespace
}  // namespace partload::store
