// A file can declare a size that no memory holds. That must give a finding, and must not get the
// process killed.
#pragma once

#include <cstddef>
#include <cstdint>

namespace trueshape {

// Whether `bytes` fit both in the machine's memory and within the limit set by limit_memory().
bool fits_in_memory(uint64_t bytes);

// Throws unless `bytes` fit in memory. A size that passes also fits in a size_t.
void require_memory(uint64_t bytes);

// Sets the limit for the whole process.
void limit_memory(size_t bytes);

}  // namespace trueshape
