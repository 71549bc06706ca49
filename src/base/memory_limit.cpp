#include "base/memory_limit.h"

#include <atomic>
#include <fstream>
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

size_t memory_in_use() {
  size_t kib = 0;
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (word == "RssAnon:" && status >> kib) return kib << 10;
  }
  return os::peak_memory();
}

}  // namespace trueshape
