#include "runtime/base/cgroup.h"

#include "tests/support/runtime/scratch_directory.h"

namespace frit {
namespace {

TEST(CgroupTest, TightestAncestorCounts) {
  const ScratchDirectory root;
  root.Write("proc/self/cgroup", "0::/pod/job\n");
  root.Write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  root.Write("sys/fs/cgroup/pod/memory.max", "max\n");
  root.Write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  root.Write("sys/fs/cgroup/pod/job/memory.max", "4096\n");
  EXPECT_EQ(ReadCgroupLimits(root.root()).cpus, 3);
  EXPECT_EQ(ReadCgroupLimits(root.root()).memory_bytes, 4096);
}

TEST(CgroupTest, FirstVersionMayBeMountedAtTheGroupItself) {
  const ScratchDirectory root;
  root.Write("proc/self/cgroup", "5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(ReadCgroupLimits(root.root()).cpus, CgroupLimits().cpus);
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(ReadCgroupLimits(root.root()).cpus, 1);
}

}  // namespace
}  // namespace frit
