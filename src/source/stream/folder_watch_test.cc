#include "source/stream/folder_watch.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "base/file.h"
#include "source/glob.h"
#include "source/stream/arrivals.h"

namespace partload::source {
namespace {

TEST(FolderWatchTest, SeesEveryWayInWhichAFileMayComeToMatch) {
  const TempDir root(SystemTempDir(), "watch-");
  const auto at = [&](const char* name) { return root.path() + "/" + name; };
  for (const char* name : {"in/a/new", "in/b", "elsewhere"}) MakeDirectories(at(name));
  FolderWatch watch;
  const auto search = [&] {
    // An old time differs from that of any change, however coarse the file system's clock is.
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root.path()))
      std::filesystem::last_write_time(entry, std::filesystem::file_time_type());
    watch.Restart();
    ExpandLocal(at("{in,later}/*/new/*.csv"),
                [&](const std::string& path, bool listed) { watch.Note(path, listed); });
  };
  search();
  WriteFile(at("elsewhere/1.csv"), "1");
  EXPECT_FALSE(watch.MayHaveChanged());
  RenamePath(at("elsewhere/1.csv"), at("in/a/new/1.csv"));
  EXPECT_TRUE(watch.MayHaveChanged());
  for (const char* name : {"in/b/new", "in/c", "later"}) {
    search();
    MakeDirectories(at(name));
    EXPECT_TRUE(watch.MayHaveChanged()) << name;
  }
}

TEST(ArrivalsTest, AnEmptyFileArrivesOnceItHasGrown) {
  const TempDir root(SystemTempDir(), "arrivals-");
  Secrets secrets;
  Arrivals arrivals({root.path()}, {}, Duration(0), secrets);
  WriteFile(root.path() + "/a.csv", "");
  EXPECT_TRUE(arrivals.Poll().empty());
  WriteFile(root.path() + "/a.csv", "1\n");
  EXPECT_EQ(arrivals.Poll().size(), 1);
  EXPECT_TRUE(arrivals.Poll().empty());
}

}  // namespace
}  // namespace partload::source
