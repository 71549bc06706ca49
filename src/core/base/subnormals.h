#pragma once

#include <cstdint>

namespace trueshape {

// While it lives, the thread treats subnormal floats as zero, as TensorFlow's kernels do. Many
// processors take a hundred times longer over them, and decaying weights are full of them.
class FlushSubnormals {
 public:
  FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals();

 private:
  uint64_t previous_mode_;
};

}  // namespace trueshape
