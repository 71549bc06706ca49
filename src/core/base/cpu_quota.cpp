#include "core/base/cpu_quota.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "core/base/integers.h"

namespace trueshape {
namespace {

// No limit is written as "max" in version 2 of the interface, and as -1 in version 1.
std::optional<int> quota_of(const std::filesystem::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream both(group / "cpu.max"); both) {
    both >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>(ceil_div(quota, period), std::numeric_limits<int>::max());
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  std::optional<int> least;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(memberships, number, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, group)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    // Every group above ours limits it too. In a container, only the topmost may be visible.
    for (auto name = std::filesystem::path(group).relative_path();; name = name.parent_path()) {
      const std::optional<int> quota = quota_of(root / "sys/fs/cgroup" / controllers / name);
      if (quota) least = std::min(*quota, least.value_or(*quota));
      if (name.empty()) break;
    }
  }
  return least;
}

}  // namespace trueshape
