// A size that a file merely declares must end in a finding, not in the out-of-memory killer.
#pragma once

#include <cstddef>

namespace trueshape {

// Refuses `bytes` if they are more than the machine has, or than limit_memory() allows.
void require_memory(size_t bytes);

// For the whole process, from now on.
void limit_memory(size_t bytes);

}  // namespace trueshape
