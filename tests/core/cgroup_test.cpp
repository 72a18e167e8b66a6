// The limits of a process, from the files that each kind of container is shown.
#include "core/os/cgroup.h"

#include <gtest/gtest.h>

#include "tests/support/files.h"

namespace iskra::detail {
namespace {

class Cgroups : public testing::Test {
 protected:
  void be_in(const std::string& lines) { test::write_file(root_ / "proc/self/cgroup", lines); }
  void set(const std::string& file, const std::string& value) {
    test::write_file(root_ / ("sys/fs/cgroup/" + file), value + "\n");
  }
  void expect(std::uint64_t memory, std::uint64_t cores) {
    const CgroupLimits limits = read_cgroup_limits(root_.path());
    EXPECT_EQ(limits.memory, memory);
    EXPECT_EQ(limits.cores, cores);
  }

 private:
  test::TempFolder root_;
};

TEST_F(Cgroups, AnOrdinaryContainerSeesItsOwnAsTheRoot) {
  be_in("0::/\n");
  set("memory.max", "1000");
  set("cpu.max", "150000 100000");
  expect(1000, 2);
}

TEST_F(Cgroups, APrivilegedContainerFindsItsOwnInTheNodesTree) {
  be_in("0::/kubepods/pod1/cri:a b\n");
  set("kubepods/memory.max", "64000");
  set("kubepods/cpu.max", "max 100000");
  set("kubepods/pod1/cri:a b/memory.max", "1000");
  set("kubepods/pod1/cri:a b/cpu.max", "300000 100000");
  set("kubepods/pod2/memory.max", "5");
  expect(1000, 3);
}

TEST_F(Cgroups, ATighterLimitFurtherUpHolds) {
  be_in("0::/pod/container\n");
  set("pod/memory.max", "500");
  set("pod/cpu.max", "100000 100000");
  set("pod/container/memory.max", "max");
  set("pod/container/cpu.max", "400000 100000");
  expect(500, 1);
}

TEST_F(Cgroups, Version1HasItsOwnAtTheRootOrUnderItsPath) {
  be_in("5:cpuset:/other\n4:memory:/pod/a\n3:cpuacct,cpu:/pod/b\n0::/\n");
  set("memory/memory.limit_in_bytes", "1000");
  set("cpu/cpu.cfs_quota_us", "-1");
  set("cpu/cpu.cfs_period_us", "100000");
  expect(1000, CgroupLimits::kNone);
  set("memory/pod/a/memory.limit_in_bytes", "700");
  set("cpu/pod/b/cpu.cfs_quota_us", "200000");
  set("cpu/pod/b/cpu.cfs_period_us", "100000");
  expect(700, 2);
}

TEST_F(Cgroups, WithoutAnyThereIsNoLimit) { expect(CgroupLimits::kNone, CgroupLimits::kNone); }

}  // namespace
}  // namespace iskra::detail
