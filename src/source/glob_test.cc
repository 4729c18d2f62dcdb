#include "source/glob.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "source/folder_columns.h"

namespace partload::source {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(GlobTest, ExpandsBraces) {
  EXPECT_THAT(ExpandBraces("{a,b{1,2}}.{x}"), ElementsAre("a.{x}", "b1.{x}", "b2.{x}"));
  EXPECT_THAT(ExpandBraces("{08..10}{"), ElementsAre("08{", "09{", "10{"));
  EXPECT_THROW(ExpandBraces("{1..1000}{1..1000}"), Error);
}

TEST(GlobTest, MatchesKeys) {
  EXPECT_TRUE(MatchesPath("a/**/*.csv", "a/x.csv"));
  EXPECT_TRUE(MatchesPath("a/**/*.csv", "a/b/_c=1/x.csv"));
  EXPECT_TRUE(MatchesPath("a", "a/b/x.csv"));
  EXPECT_TRUE(MatchesPath("a/_*", "a/_x"));
  EXPECT_FALSE(MatchesPath("a/*.csv", "a/b/x.csv"));
  EXPECT_FALSE(MatchesPath("a/**/*.csv", "a/_temporary/x.csv"));
  EXPECT_FALSE(MatchesPath("a/", "a/_SUCCESS"));
  EXPECT_FALSE(MatchesPath("a", "ab/x.csv"));
}

TEST(GlobTest, WalksFolders) {
  const TempDir folder;
  const std::string root = folder.path() + "/";
  for (const char* name : {"b.csv", "a[1].csv", "a1.csv", "_SUCCESS", ".b.csv.crc", "s/t/c.csv",
                           "s/d.tsv", "_temporary/e.csv"}) {
    MakeDirectories(ParentPath(root + name));
    WriteFile(root + name, "");
  }
  ASSERT_EQ(symlink("..", (root + "s/loop").c_str()), 0);
  const auto expand = [&](const std::string& pattern) {
    std::vector<std::string> files = ExpandLocal(root + pattern);
    for (std::string& file : files) file.erase(0, root.size());
    return files;
  };
  EXPECT_THAT(expand(""), ElementsAre("a1.csv", "a[1].csv", "b.csv", "s/d.tsv", "s/t/c.csv"));
  EXPECT_THAT(expand("**/[bce].csv"), ElementsAre("b.csv", "s/t/c.csv"));
  EXPECT_THAT(expand("a[1].csv"), ElementsAre("a[1].csv"));
  EXPECT_THAT(expand("{b,a?,none}.csv"), ElementsAre("b.csv", "a1.csv"));
  EXPECT_THAT(expand("_SUCCESS"), ElementsAre("_SUCCESS"));
  EXPECT_THAT(expand("none/*.csv"), IsEmpty());
}

TEST(FolderColumnsTest, RoundTripsThroughAPath) {
  const Constants constants = {{"city", "a/b c%"}, {"day", "\\N"}, {"empty", ""}};
  const std::string path = "/city=outer/" + FolderPath(constants) + "k=v.csv";
  EXPECT_EQ(FolderColumns({path, path}, {}), constants);
  EXPECT_THAT(FolderColumns({path, path}, {.path_columns = false}), IsEmpty());
}

}  // namespace
}  // namespace partload::source
