#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "store/checks.h"
#include "store/delivery.h"
#include "store/disk_choice.h"
#include "store/shipper.h"
#include "store/stores.h"
#include "store/tar_stream.h"

namespace partload::store {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class ShipTest : public ::testing::Test {
 protected:
  ShipTest() {
    Shard& shard = plan_.placement.shards.emplace_back();
    for (const std::string host : {"a", "b"}) {
      shard.replicas.push_back({.host = host, .data_path = Path(host + "/")});
      nodes_.SetLocal(shard.replicas.back(), true);
      MakeDirectories(Path(host + "/detached"));
    }
    shard.destinations = {0};
    plan_.access.ship.keep_free_bytes = 0;
  }

  std::string Path(const std::string& name) const { return root_.path() + "/" + name; }

  // Its sizes fall on both sides of tar's blocks and of the bytes that cksum gives a length.
  NamedPart MakePart(char fill = 'x') const {
    const std::string path = Path("built");
    MakeDirectories(path + "/p.proj");
    for (const size_t size : {0, 1, 255, 256, 511, 512, 513, 70000, 300000}) {
      WriteFile(fmt::format("{}/{}.bin", path, size), std::string(size, fill));
    }
    WriteFile(path + "/p.proj/" + std::string(200, 'n'), "long");
    return {{.path = path, .partition_id = "all", .rows = 5}, "partload-j-1-1-1"};
  }

  std::vector<StagedPart> Ship(const NamedPart& named) {
    return Shipper(plan_, {nodes_}).Ship({named});
  }

  std::vector<Check> Checks(uint64_t bytes, std::optional<bool> seen) {
    Nodes nodes({.copy_method = "local"}, {}, {});
    return CheckDestinations(plan_, nodes, bytes, [&](const Replica& replica, const auto& name) {
      EXPECT_TRUE(IsDirectory(replica.data_path + "detached/" + name));
      return seen;
    });
  }

  // What a process that has run no precheck makes of the first replica.
  std::string StoreProven(const std::string& copy_method, const ServerSees& server_sees) {
    Nodes nodes({.copy_method = copy_method}, {}, {});
    ProveLocalOnDemand(nodes, plan_, server_sees, {});
    return StoreFor(nodes, plan_.placement.shard(1).replicas[0]).name();
  }

  TempDir root_;
  Plan plan_;
  Nodes nodes_{{}, {}, {}};
};

TEST_F(ShipTest, ChecksumsAreThoseOfCksum) {
  const std::string path = MakePart().part.path;
  const RunResult cksum = RunProgram({"find", path, "-type", "f", "-exec", "cksum", "{}", "+"});
  EXPECT_THAT(ReadContents(path).CksumLines(path + "/"),
              ::testing::UnorderedElementsAreArray(Split(Trim(cksum.out), '\n')));
}

TEST_F(ShipTest, TarUnpacksOurArchive) {
  const std::string path = MakePart().part.path;
  const Contents contents = ReadContents(path);
  for (const size_t piece_bytes : {7, 512, 1 << 20}) {
    TarStream stream(TarStream::EntriesOf({{"copy", path, &contents}}), piece_bytes);
    std::string archive;
    for (std::string_view piece; !(piece = stream.Next()).empty();) archive += piece;
    const TempDir into;
    const RunResult tar = RunProgram({"tar", "-xmf", "-", "-C", into.path()}, {.input = archive});
    EXPECT_EQ(tar.err, "");
    EXPECT_EQ(ReadContents(into.path() + "/copy"), contents);
  }
}

TEST_F(ShipTest, TarReadsTheSizeOfAHugeFile) {
  const std::string header = TarHeader("huge", 9 * kGiB + 1, false);
  EXPECT_THAT(RunProgram({"tar", "-tvf", "-"}, {.input = header}).out, HasSubstr(" 9663676417 "));
}

TEST_F(ShipTest, EveryDestinationGetsItsOwnCopy) {
  plan_.placement.shards[0].destinations = {1, 0};
  const NamedPart named = MakePart();
  const Contents contents = ReadContents(named.part.path);
  const std::vector<StagedPart> staged = Ship(named);
  ASSERT_EQ(staged.size(), 2);
  EXPECT_TRUE(staged[0].replica == 1 && !staged[0].extra && staged[1].extra);
  EXPECT_FALSE(PathExists(named.part.path));
  for (const std::string host : {"a", "b"}) {
    EXPECT_THAT(ListDirectory(Path(host + "/detached")), ElementsAre(named.name));
    EXPECT_EQ(ReadContents(Path(host + "/detached/" + named.name)), contents);
    struct stat status{};
    stat(Path(host + "/detached/" + named.name + "/1.bin").c_str(), &status);
    EXPECT_EQ(status.st_mode & 0777, 0640);
  }
}

TEST_F(ShipTest, AStagedPartIsNeverReplaced) {
  const std::string checksum = Ship(MakePart()).at(0).checksum;
  EXPECT_EQ(Ship(MakePart()).at(0).checksum, checksum);
  EXPECT_THROW(Ship(MakePart('y')), Error);
  EXPECT_EQ(ReadContents(Path("a/detached/partload-j-1-1-1")).Checksum(), checksum);
}

TEST_F(ShipTest, KeepsTheFloor) {
  plan_.access.ship.keep_free_bytes = INT64_MAX / 2;
  EXPECT_THROW(Ship(MakePart()), FinalError);
  EXPECT_THAT(ListDirectory(Path("a/detached")), IsEmpty());
  EXPECT_EQ(FloorBytes(-1, 0, 20 * kMiB), kMiB);
  EXPECT_EQ(FloorBytes(-1, 0, 1000 * kGiB), 4 * kGiB);
}

TEST_F(ShipTest, ChoosesTheDiskAsAnInsertWould) {
  Replica& replica = plan_.placement.shards[0].replicas[0];
  const auto disk = [](const std::string& name, int volume, uint64_t free_mib) {
    return Disk{name, name, 0, volume, 0, free_mib * kMiB, 1000 * kMiB};
  };
  replica.disks = {disk("a", 0, 10), disk("b", 0, 20), disk("c", 1, 500)};
  const auto chosen = [&](uint64_t mib, const Plan* earlier = nullptr) {
    ChooseDisks(plan_, mib * kMiB, earlier);
    return replica.data_path;
  };
  EXPECT_EQ(chosen(5), "b");
  EXPECT_EQ(chosen(900), "c");
  EXPECT_EQ(chosen(21), "c");
  const Plan on_c = plan_;
  EXPECT_EQ(chosen(5, &on_c), "c");

  replica.disks[1].keep_free_bytes = 16 * kMiB;
  EXPECT_EQ(chosen(5), "a");
  const Plan on_a = plan_;
  EXPECT_EQ(chosen(15, &on_a), "c");
  EXPECT_EQ(chosen(900, &on_a), "a");

  replica.disks[0].max_part_bytes = replica.disks[1].max_part_bytes = 2 * kMiB;
  EXPECT_EQ(chosen(1), "a");
  EXPECT_EQ(chosen(3), "c");
  plan_.access.ship.keep_free_bytes = 20 * kMiB;
  EXPECT_EQ(chosen(0), "c");
}

TEST_F(ShipTest, AutoIsLocalOnlyWithProof) {
  for (const std::optional<bool> seen : {std::optional<bool>(), {false}, {true}}) {
    const auto sees = [&](const Replica&, const std::string&) { return seen; };
    EXPECT_EQ(StoreProven("auto", sees), seen.value_or(false) ? "local" : "tar");
    EXPECT_EQ(StoreProven("local", sees), seen.value_or(true) ? "local" : "tar");
    EXPECT_EQ(StoreProven("scp", sees), "scp");
    EXPECT_THAT(ListDirectory(Path("a/detached")), IsEmpty());
  }
}

TEST_F(ShipTest, WithoutTheServerOnlyTheJobsOwnPartsAreProof) {
  const ServerSees down = [](const Replica&, const std::string&) -> std::optional<bool> {
    throw Error(ErrorKind::kTemporary, "down");
  };
  plan_.access.patience.retries = 0;
  Ship(MakePart());
  plan_.job_id = "other";
  EXPECT_EQ(StoreProven("auto", down), "tar");
  plan_.job_id = "j";
  EXPECT_EQ(StoreProven("auto", down), "local");
  EXPECT_EQ(StoreProven("auto", [](const Replica&, const std::string&) { return false; }), "tar");
}

TEST_F(ShipTest, ChecksRefuseANamesakeAndAFullDisk) {
  EXPECT_EQ(Checks(0, std::nullopt).back().level, Check::Level::kOk);
  EXPECT_THAT(Checks(0, false).at(0).message, HasSubstr("is not the folder"));
  const Check space = Checks(uint64_t{1} << 60, true).back();
  EXPECT_TRUE(space.id == "disk-space" && space.level == Check::Level::kFail);
}

}  // namespace
}  // namespace partload::store
