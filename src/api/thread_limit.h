#pragma once

#include <cstdint>

namespace trueshape {

// The command and the packages refuse more threads than this, which could only be a typing error.
constexpr int64_t kMostThreads = 1024;

}  // namespace trueshape
