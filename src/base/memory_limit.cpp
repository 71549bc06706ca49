#include "base/memory_limit.h"

#include <atomic>
#include <limits>

#include "base/fail.h"
#include "base/os.h"

namespace trueshape {
namespace {

std::atomic<size_t> chosen_limit = std::numeric_limits<size_t>::max();

}  // namespace

void require_memory(size_t bytes) {
  static const size_t installed = os::physical_memory();
  const size_t limit = std::min(installed, chosen_limit.load(std::memory_order_relaxed));
  if (bytes <= limit) return;
  fail(Code::kBadFile, "{} MiB are needed at once, and {} {} MiB", bytes >> 20,
       limit == installed ? "this machine has" : "--max-memory allows", limit >> 20);
}

void limit_memory(size_t bytes) { chosen_limit = bytes; }

}  // namespace trueshape
