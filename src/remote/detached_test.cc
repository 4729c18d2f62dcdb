#include "remote/detached.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <atomic>

#include "base/error.h"
#include "base/file.h"
#include "base/parallel.h"

namespace partload::remote {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// This machine, optionally worked on through the scripts that a remote node gets.
class TestNode : public Node {
 public:
  explicit TestNode(bool local) : local_(local) {}
  RunResult Exchange(const Call& call) override {
    return nodes_.For({.local = true}).Exchange(call);
  }
  bool local() const override { return local_; }
  std::string name() const override { return "test"; }
  std::string HostPath(const std::string& path) const override { return path; }

 private:
  bool local_;
  Nodes nodes_{{}, {}, {}};
};

class DetachedTest : public ::testing::TestWithParam<bool> {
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

INSTANTIATE_TEST_SUITE_P(LocalOrNot, DetachedTest, ::testing::Bool());

}  // namespace
}  // namespace partload::remote
