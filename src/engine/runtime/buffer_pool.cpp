#include "engine/runtime/buffer_pool.h"

#include <algorithm>
#include <atomic>

#include "core/base/tensor_access.h"

namespace trueshape {
namespace {

// The pool is capped because callers may keep their results for ever, and searches must be short.
constexpr size_t kMostBuffers = 128;

}  // namespace

std::shared_ptr<std::byte> BufferPool::take(uint64_t bytes) {
  const auto is_free = [](const Buffer& buffer) { return buffer.memory.use_count() == 1; };
  const auto large_enough = std::ranges::lower_bound(buffers_, bytes, {}, &Buffer::capacity);
  const auto found = std::find_if(large_enough, buffers_.end(), is_free);
  if (found != buffers_.end()) {
    // The last holder may have been another thread. The fence orders its reads before our writes.
    std::atomic_thread_fence(std::memory_order_acquire);
    return found->memory;
  }

  // Allocate some extra, since a size that has grown is likely to grow again.
  const uint64_t capacity = std::max<uint64_t>(bytes + bytes / 4, 64);
  std::shared_ptr<std::byte> memory = allocate_aligned(capacity);
  if (const auto outgrown = std::ranges::find_if(buffers_.rbegin(), buffers_.rend(), is_free);
      outgrown != buffers_.rend() && outgrown->capacity > bytes / 2) {
    buffers_.erase(std::next(outgrown).base());
  } else if (buffers_.size() == kMostBuffers) {
    buffers_.erase(buffers_.begin());
  }
  buffers_.insert(std::ranges::lower_bound(buffers_, capacity, {}, &Buffer::capacity),
                  {memory, capacity});
  return memory;
}

}  // namespace trueshape
