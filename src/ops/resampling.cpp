#include "ops/resampling.h"

#include <algorithm>
#include <cmath>

namespace trueshape::ops {
namespace {

using Grid = Resampling::Grid;

// Positions are computed in float32, as TensorFlow's are: its rounding decides which pixel is
// nearest.
float scale_of(Grid grid, int64_t input_size, int64_t output_size) {
  const int64_t dropped = grid == Grid::kAlignCorners && output_size > 1 ? 1 : 0;
  return static_cast<float>(input_size - dropped) / static_cast<float>(output_size - dropped);
}

}  // namespace

Taps taps_for(const Resampling& resampling, int64_t input_size, int64_t output_size) {
  const bool is_nearest = resampling.method == Resampling::Method::kNearest;
  const float scale = scale_of(resampling.grid, input_size, output_size);
  const float centre = resampling.grid == Grid::kHalfPixel ? 0.5F : 0.0F;
  Taps taps{.width = is_nearest ? 1 : 2};
  const auto add = [&](float position, float weight) {
    taps.indices.push_back(std::clamp<int64_t>(static_cast<int64_t>(position), 0, input_size - 1));
    taps.weights.push_back(weight);
  };
  for (int64_t i = 0; i < output_size; ++i) {
    const float scaled = (static_cast<float>(i) + centre) * scale;
    if (is_nearest) {
      add(resampling.grid == Grid::kAlignCorners ? std::round(scaled) : std::floor(scaled), 1);
      continue;
    }
    const float position = scaled - centre;
    const float fraction = position - std::floor(position);
    add(std::floor(position), 1 - fraction);
    add(std::ceil(position), fraction);
  }
  return taps;
}

}  // namespace trueshape::ops
