#include "worker/resources.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/file.h"
#include "route/budget.h"

namespace partload::worker {
namespace {

void PutFile(const TempDir& root, const std::string& path, const std::string& text) {
  MakeDirectories(ParentPath(root.path() + path));
  WriteFile(root.path() + path, text);
}

TEST(ResourcesTest, TakesTheTightestLimitsOfVersion2) {
  const TempDir root;
  PutFile(root, "/pod/cpu.max", "250000 100000\n");
  PutFile(root, "/pod/memory.max", "4000\n");
  PutFile(root, "/pod/job/cpu.max", "max 100000\n");
  PutFile(root, "/pod/job/memory.max", "3000\n");
  const CgroupLimits limits = ReadCgroupLimits(root.path(), "0::/pod/job\n");
  EXPECT_EQ(limits.cpus, 3);
  EXPECT_EQ(limits.memory_bytes, 3000U);
  EXPECT_EQ(ReadCgroupLimits(root.path(), "0::/\n").cpus, 0);
}

TEST(ResourcesTest, ReadsVersion1InAContainer) {
  const TempDir root;
  PutFile(root, "/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
  PutFile(root, "/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  PutFile(root, "/memory/memory.limit_in_bytes", "5000\n");
  const CgroupLimits limits =
      ReadCgroupLimits(root.path(), "4:cpu,cpuacct:/docker/x\n3:memory:/docker/x\n");
  EXPECT_EQ(limits.cpus, 1);
  EXPECT_EQ(limits.memory_bytes, 5000U);
}

TEST(ResourcesTest, MemoryBoundsTheWorkersAndBandwidthIsShared) {
  Job job{.ship = {.bytes_per_second = 900}, .threads = 64};
  job.memory_bytes = route::SmallestShareBytes() * 7 / 2;
  const WorkerShares shares = ShareMachine(job, 1000);
  EXPECT_LE(shares.workers, 3);
  EXPECT_GE(shares.share.memory_bytes, route::SmallestShareBytes());
  EXPECT_LT(shares.workers * shares.share.memory_bytes, job.memory_bytes);
  EXPECT_EQ(shares.workers * shares.share.bytes_per_second, 900U);
  EXPECT_EQ(ShareMachine(job, 1).share.threads, 64);
  job.memory_bytes = kMiB;
  EXPECT_THROW(ShareMachine(job, 1), Error);
}

}  // namespace
}  // namespace partload::worker
