// A size that a file merely declares must end in a finding, not in the out-of-memory killer.
#pragma once

#include <cstddef>
#include <cstdint>

namespace trueshape {

// Whether `bytes` are no more than the machine has, and than limit_memory() allows.
bool fits_in_memory(uint64_t bytes);

// Refuses `bytes` unless they fit in memory, and so in a size_t.
void require_memory(uint64_t bytes);

// For the whole process, from now on.
void limit_memory(size_t bytes);

}  // namespace trueshape
