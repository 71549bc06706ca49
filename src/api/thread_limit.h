#pragma once

#include <cstdint>

namespace trueshape {

// The command and the packages refuse a larger thread count, since it can only be a typing error.
constexpr int64_t kMostThreads = 1024;

}  // namespace trueshape
