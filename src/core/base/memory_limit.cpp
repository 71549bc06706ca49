#include "core/base/memory_limit.h"

#include <atomic>
#include <limits>

#include "core/base/fail.h"
#include "core/base/os.h"

namespace trueshape {
namespace {

std::atomic<size_t> chosen_limit = std::numeric_limits<size_t>::max();

size_t installed_memory() {
  static const size_t installed = os::physical_memory();
  return installed;
}

size_t memory_limit() {
  return std::min(installed_memory(), chosen_limit.load(std::memory_order_relaxed));
}

}  // namespace

bool fits_in_memory(uint64_t bytes) { return bytes <= memory_limit(); }

void require_memory(uint64_t bytes) {
  if (fits_in_memory(bytes)) return;
  fail(Code::kBadFile, "{} MiB are needed at once, and {} {} MiB", bytes >> 20,
       memory_limit() == installed_memory() ? "this machine has" : "--max-memory allows",
       memory_limit() >> 20);
}

void limit_memory(size_t bytes) { chosen_limit = bytes; }

}  // namespace trueshape
