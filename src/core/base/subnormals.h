#pragma once

#include <cstdint>

namespace trueshape {

// While an object of this class exists, its thread treats subnormal floats as zero, as TensorFlow's
// kernels do. Many processors are a hundred times slower on them, and decaying weights have many.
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
