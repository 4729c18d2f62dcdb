// The node is this machine, reached as with --exec, so the real scripts run.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "base/file.h"
#include "base/text.h"
#include "store/delivery.h"
#include "store/shipper.h"

namespace partload::store {
namespace {

using ::testing::ElementsAre;

class UplinkTest : public ::testing::Test {
 protected:
  UplinkTest() {
    Shard& shard = plan_.placement.shards.emplace_back();
    for (const std::string host : {"a", "b"}) {
      shard.replicas.push_back({.host = host, .data_path = Path(host + "/")});
      MakeDirectories(Path(host + "/detached"));
    }
    shard.destinations = {0, 1};
    plan_.access.ship.keep_free_bytes = 0;
  }

  std::string Path(const std::string& name) const { return root_.path() + "/" + name; }

  // The first shell on each node gets its input through `filter`.
  Shipper& Connect(const std::string& filter) {
    WriteFile(Path("exec"),
              fmt::format("host=$1\nshift\nmkdir {}/used-$host 2>/dev/null || exec \"$@\"\n"
                          "exec \"$@\" < <({})",
                          root_.path(), filter));
    nodes_.emplace(ShipOptions{.exec = "bash " + Path("exec") + " {host}"}, Patience{}, Secrets{});
    return shipper_.emplace(
        plan_, ShipContext{.nodes = *nodes_,
                           .notify = [this](const std::string&) { ++notes_; },
                           .uplink = {.attempt = {"j", 1, 1}, .buffer_bytes = 512 * kKiB}});
  }

  // Writes the same files here too, in a folder of the part's staged name.
  NamedPart Write(Shipper& shipper, int number, int rounds) {
    const std::string name = StagedName{"j", 1, 1, static_cast<uint64_t>(number)}.ToString();
    const auto here = NewLocalFolder(Path(name), 0600);
    const auto there = shipper.SendAsWritten(1, 3, 0);
    std::mt19937 random(number);
    const auto append = [&](const char* file, size_t size) {
      std::string bytes(size, 0);
      std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
      here->Append(file, bytes);
      there->Append(file, bytes);
    };
    for (int round = 0; round < rounds; ++round) {
      append("large.bin", 70001);
      append("it's%20.bin", 30000);
      append("small.bin", 10);
    }
    append("empty.bin", 0);
    here->Finish();
    return {{.path = there->Finish(), .sent = true}, name};
  }

  void ExpectStaged(const std::vector<NamedPart>& parts) {
    for (const std::string host : {"a/detached/", "b/detached/"}) {
      EXPECT_THAT(ListDirectory(Path(host)), ElementsAre(parts[0].name, parts[1].name));
      for (const NamedPart& part : parts)
        EXPECT_EQ(ReadContents(Path(host + part.name)), ReadContents(Path(part.name)));
    }
  }

  TempDir root_;
  Plan plan_;
  std::atomic<int> notes_ = 0;
  std::optional<Nodes> nodes_;
  std::optional<Shipper> shipper_;
};

TEST_F(UplinkTest, EachDestinationGetsLargeAndSmallPartsWhole) {
  Shipper& shipper = Connect("cat");
  const std::vector<NamedPart> parts = {Write(shipper, 1, 20), Write(shipper, 2, 1)};
  EXPECT_EQ(shipper.Ship({parts[0]}).at(0).checksum, ReadContents(Path(parts[0].name)).Checksum());
  shipper.Ship({parts[1]});
  ExpectStaged(parts);
  EXPECT_EQ(notes_, 0);
}

TEST_F(UplinkTest, APieceThatWasCutIsSentAgain) {
  Shipper& shipper = Connect("dd bs=64K count=900000 iflag=count_bytes status=none");
  const std::vector<NamedPart> parts = {Write(shipper, 1, 20), Write(shipper, 2, 20)};
  shipper.Ship(parts);
  ExpectStaged(parts);
  EXPECT_GT(notes_, 0);
}

TEST_F(UplinkTest, ADamagedPartNeverGetsItsStagedName) {
  Shipper& shipper = Connect("stdbuf -o0 tr '\\377' '\\376'");
  const NamedPart part = Write(shipper, 1, 20);
  EXPECT_THROW(shipper.Ship({part}), FinalError);
  EXPECT_FALSE(PathExists(Path("a/detached/" + part.name)));
}

TEST_F(UplinkTest, KeepsTheFloor) {
  plan_.access.ship.keep_free_bytes = INT64_MAX / 2;
  Shipper& shipper = Connect("cat");
  EXPECT_THROW(shipper.Ship({Write(shipper, 1, 20)}), FinalError);
  EXPECT_THAT(ListDirectory(Path("a/detached")), ElementsAre());
}

TEST_F(UplinkTest, LeavesALargePartOfVeryManyFilesToTheTempDisk) {
  EXPECT_EQ(Connect("cat").SendAsWritten(1, 100, kGiB), nullptr);
}

}  // namespace
}  // namespace partload::store
