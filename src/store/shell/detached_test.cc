#include "store/shell/detached.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <array>
#include <atomic>

#include "base/error.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/quote.h"
#include "base/text.h"
#include "store/shell/functions.h"
#include "store/shell/nodes.h"

namespace partload::store {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// The ways to work on a folder: system calls, or scripts with one set of tools or another.
enum class Way : uint8_t { kLocal, kGnu, kBusyBox, kOldSync };

// This machine, optionally worked on through the scripts that a remote node gets.
class TestNode : public Node {
 public:
  explicit TestNode(Way way) : way_(way) {
    if (way == Way::kBusyBox) {
      EXPECT_EQ(RunProgram({"busybox", "--install", "-s", tools_.path()}).status, 0);
    } else if (way == Way::kOldSync) {
      // That of coreutils 8.22 takes no option. It would ignore names, so none may be given.
      WriteFile(tools_.path() + "/sync", "#!/bin/sh\n[ $# = 0 ]\n", 0755);
    }
  }

  RunResult Exchange(const Call& call) override {
    const std::string script = tools_.path() + "/script-" + RandomHex(8);
    WriteFile(script, std::string(kShellFunctions) + call.script);
    Call through_tools = call;
    through_tools.script = fmt::format("PATH={}{}; sh {}", ShellWord(tools_.path()),
                                       way_ == Way::kBusyBox ? "" : ":$PATH", ShellWord(script));
    return nodes_.Here().Exchange(through_tools);
  }
  bool local() const override { return way_ == Way::kLocal; }
  std::string name() const override { return "test"; }
  std::string HostPath(const std::string& path) const override { return path; }

 private:
  Way way_;
  TempDir tools_;
  Nodes nodes_{{}, {}, {}};
};

class DetachedTest : public ::testing::TestWithParam<Way> {
 protected:
  DetachedTest() { MakeDirectories(detached_.path()); }

  std::string Path(const std::string& name) const { return detached_.path() + "/" + name; }
  void MakePart(const std::string& name) const {
    MakeDirectories(Path(name + "/p.proj"));
    WriteFile(Path(name + "/p.proj/data.bin"), name);
  }

  TempDir root_{"", "it's a $folder\\n \"x\" "};
  TestNode node_{GetParam()};
  Detached detached_{node_, root_.path() + "/"};
};

TEST_P(DetachedTest, ListsAndRemoves) {
  EXPECT_THAT(detached_.List(), IsEmpty());
  for (const char* name : {"-rf", ".a", "b *"}) MakePart(name);
  EXPECT_THAT(detached_.List(), ElementsAre("-rf", ".a", "b *"));
  detached_.Remove({"*", "-rf", "b *", "missing"});
  EXPECT_THAT(detached_.List(), ElementsAre(".a"));
  for (const char* name : {"", ".", "..", "a/b"}) EXPECT_THROW(detached_.Remove({name}), Error);
}

TEST_P(DetachedTest, AMissingFolderIsAnError) {
  RemoveTree(detached_.path());
  EXPECT_THROW(detached_.List(), Error);
  EXPECT_THROW(detached_.Rename({{"a", "b"}}), Error);
  EXPECT_THROW(detached_.Link({{"a", "b"}}), Error);
  EXPECT_THROW(detached_.Remove({"a"}), Error);
  EXPECT_THROW(detached_.Sync(), Error);
  EXPECT_THROW(detached_.DiskSpace(), Error);
}

TEST_P(DetachedTest, RenamesInOrder) {
  MakePart("a");
  EXPECT_THAT(detached_.Rename({{"x", "y"}, {"a", "-1_5_5_0"}, {"-1_5_5_0", "c"}, {"a", "c"}}),
              ElementsAre(false, true, true, false));
  EXPECT_EQ(ReadFile(Path("c/p.proj/data.bin")), "a");
  detached_.Sync();
}

TEST_P(DetachedTest, NeverRenamesOverOrInto) {
  MakePart("a");
  MakePart("full");
  MakeDirectories(Path("empty"));
  EXPECT_THROW(detached_.Rename({{"a", "full"}}), Error);
  EXPECT_THROW(detached_.Rename({{"a", "empty"}}), Error);
  EXPECT_THAT(detached_.List(), ElementsAre("a", "empty", "full"));
  EXPECT_THAT(ListDirectory(Path("empty")), IsEmpty());
}

TEST_P(DetachedTest, ExactlyOneOfRacingRenamesWins) {
  constexpr int kParts = 50;
  for (int i = 0; i < kParts; ++i) MakeDirectories(Path(fmt::format("part{}", i)));
  std::atomic<int> wins = 0;
  InParallel(4, [&](size_t racer) {
    std::vector<Detached::Move> moves;
    moves.reserve(kParts);
    for (int i = 0; i < kParts; ++i) {
      moves.push_back({fmt::format("part{}", i), fmt::format("taken{}-{}", i, racer % 2)});
    }
    for (const bool won : detached_.Rename(moves)) wins += won ? 1 : 0;
  });
  EXPECT_EQ(wins, kParts);
}

TEST_P(DetachedTest, LinksOnce) {
  MakePart("a");
  MakePart("kept");
  detached_.Link({{"missing", "x"}, {"a", "b"}, {"a", "kept"}});
  EXPECT_THAT(detached_.List(), ElementsAre("a", "b", "kept"));
  EXPECT_EQ(ReadFile(Path("kept/p.proj/data.bin")), "kept");
  struct stat status{};
  ASSERT_EQ(stat(Path("b/p.proj/data.bin").c_str(), &status), 0);
  EXPECT_EQ(status.st_nlink, 2);
}

TEST_P(DetachedTest, Fetches) {
  MakePart("a");
  detached_.Fetch("a", root_.path() + "/copy");
  EXPECT_EQ(ReadFile(root_.path() + "/copy/p.proj/data.bin"), "a");
  EXPECT_THROW(detached_.Fetch("missing", root_.path() + "/other"), Error);
  EXPECT_THAT(ListDirectory(root_.path()), ElementsAre("copy", "detached"));
}

TEST_P(DetachedTest, TakesMoreNamesThanACommandLineHolds) {
  std::vector<std::string> names(12000, std::string(200, 'x'));
  names.emplace_back("a");
  MakePart("a");
  detached_.Remove(names);
  EXPECT_THAT(detached_.List(), IsEmpty());
}

TEST_P(DetachedTest, MeasuresTheDisk) {
  const Detached::Space space = detached_.DiskSpace();
  EXPECT_GT(space.free_bytes, kMiB);
  EXPECT_GE(space.total_bytes, space.free_bytes);
}

TEST_P(DetachedTest, MakesEmptyDirectoriesOnce) {
  MakePart("a");
  detached_.MakeEmpty({"a", "-b"});
  EXPECT_THAT(ListDirectory(Path("a")), ElementsAre("p.proj"));
  EXPECT_THAT(ListDirectory(Path("-b")), IsEmpty());
}

TEST_P(DetachedTest, TakesOnlyTheNamesWithThePrefix) {
  Detached other(node_, root_.path() + "/other/");
  EXPECT_FALSE(other.Exists());
  MakeDirectories(other.path());
  EXPECT_TRUE(other.Exists());
  for (const char* name : {"job-1", "job-2", "jobs"}) MakePart(name);
  for (int round = 0; round < 2; ++round) other.TakeFrom(detached_, "job-");
  EXPECT_THAT(other.List(), ElementsAre("job-1", "job-2"));
  EXPECT_THAT(detached_.List(), ElementsAre("jobs"));
}

TEST_P(DetachedTest, ReadsChecksums) {
  const std::string bytes("\0\xff\n\n", 4);
  MakePart("a");
  WriteFile(Path("a/checksums.txt"), bytes);
  EXPECT_EQ(detached_.ChecksumsOf("a"), bytes);
  EXPECT_EQ(detached_.ChecksumsAt(Path("a/")), bytes);
  EXPECT_EQ(detached_.ChecksumsOf("missing"), "");
}

TEST_P(DetachedTest, TheBirthHasTheFormThatJournalsHold) {
  EXPECT_EQ(detached_.TableBirth(), "");
  const std::string path = root_.path() + "/format_version.txt";
  WriteFile(path, "1");
  const std::array<timespec, 2> times = {{{0, 0}, {1'700'000'000, 1200}}};
  ASSERT_EQ(utimensat(AT_FDCWD, path.c_str(), times.data(), 0), 0);
  EXPECT_EQ(detached_.TableBirth(), "2023-11-14 22:13:20.000001200 +0000\n");
}

INSTANTIATE_TEST_SUITE_P(EveryWay, DetachedTest,
                         ::testing::Values(Way::kLocal, Way::kGnu, Way::kBusyBox, Way::kOldSync));

}  // namespace
}  // namespace partload::store
