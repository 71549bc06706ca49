// Which input pixels make each output pixel of a resize, along one axis. Every method is such a
// weighted sum, so one op, one kernel and one gradient serve them all.
#pragma once

#include <cstdint>
#include <vector>

namespace trueshape::ops {

struct Resampling {
  enum class Method : uint8_t { kNearest, kBilinear };

  // How positions in the output map to positions in the input.
  enum class Grid : uint8_t {
    kHalfPixel,     // pixels are squares whose centres are sampled: TensorFlow 2 and Keras
    kAlignCorners,  // the first and the last pixels coincide
    kLegacy,        // the first pixels coincide: TensorFlow 1's default
  };

  Method method = Method::kBilinear;
  Grid grid = Grid::kHalfPixel;
};

// Output pixel i is the sum, over j below `width`, of
// weights[i * width + j] * input[indices[i * width + j]].
struct Taps {
  int64_t width = 0;
  std::vector<int64_t> indices;
  std::vector<float> weights;
};

Taps taps_for(const Resampling& resampling, int64_t input_size, int64_t output_size);

}  // namespace trueshape::ops
