#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace trueshape {

// Memory for values whose sizes are known only at run time. A buffer is free again as soon as no
// tensor holds it.
class BufferPool {
 public:
  std::shared_ptr<std::byte> take(uint64_t bytes);

 private:
  struct Buffer {
    std::shared_ptr<std::byte> memory;
    uint64_t capacity;
  };

  std::vector<Buffer> buffers_;  // smallest first
};

}  // namespace trueshape
