#include "core/base/cpu_quota.h"

#include <map>

#include <gmock/gmock.h>

#include "core/base/output_file.h"
#include "support/scratch_folder.h"

namespace trueshape {
namespace {

std::optional<int> quota_with(const char* memberships, std::map<std::string, std::string> files) {
  const ScratchFolder root;
  files["../../../proc/self/cgroup"] = memberships;
  for (const auto& [name, contents] : files) {
    const std::filesystem::path path = (root / "sys/fs/cgroup" / name).lexically_normal();
    std::filesystem::create_directories(path.parent_path());
    write_file(path, contents);
  }
  return cpu_quota(root.path());
}

TEST(CpuQuota, IsTheTightestAmongAGroupAndItsParents) {
  EXPECT_EQ(quota_with("0::/a/b\n", {{"a/b/cpu.max", "max 100000\n"},
                                     {"a/cpu.max", "250000 100000\n"},
                                     {"cpu.max", "800000 100000\n"}}),
            3);
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "max 100000\n"}}), std::nullopt);
}

TEST(CpuQuota, ReadsTheFirstVersionFromInsideAContainer) {
  const auto with_quota = [](const char* quota) {
    return quota_with(
        "5:cpuset:/docker/1\n4:cpu,cpuacct:/docker/1\n",
        {{"cpu,cpuacct/cpu.cfs_quota_us", quota}, {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}});
  };
  EXPECT_EQ(with_quota("50000\n"), 1);
  EXPECT_EQ(with_quota("-1\n"), std::nullopt);
}

}  // namespace
}  // namespace trueshape
