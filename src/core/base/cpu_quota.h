#pragma once

#include <filesystem>
#include <optional>

namespace trueshape {

// Returns how many cores Linux's control groups allow this process, rounded up, or nothing if they
// set no limit. `root` is the folder that holds proc/ and sys/.
std::optional<int> cpu_quota(const std::filesystem::path& root);

}  // namespace trueshape
