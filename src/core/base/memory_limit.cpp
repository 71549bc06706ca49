#include "core/base/memory_limit.h"

#include <atomic>
#include <limits>

#include "core/base/fail.h"
#include "core/base/os.h"
#include "core/base/suggest.h"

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
  const bool is_chosen = memory_limit() != installed_memory();
  Finding finding{.message = fmt::format("{} MiB are needed at once, and {} {} MiB", bytes >> 20,
                                         is_chosen ? "the memory limit is" : "this machine has",
                                         memory_limit() >> 20)};
  if (is_chosen)
    finding.suggestions = {suggest("raise it with {}", action::SetOption{OptionId::kMaxMemory})};
  throw Error(std::move(finding));
}

void limit_memory(size_t bytes) { chosen_limit = bytes; }

}  // namespace trueshape
