#pragma once

#include <filesystem>
#include <optional>

namespace trueshape {

// The cores' worth of time that Linux's control groups allow this process, rounded up; empty if
// they set no limit. `root` holds proc/ and sys/.
std::optional<int> cpu_quota(const std::filesystem::path& root);

}  // namespace trueshape
