// Which input pixels make each output pixel of a resize, along one axis. Every method is such a
// weighted sum, so one op, one kernel and one gradient serve them all.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace trueshape::ops {

struct Resampling {
  enum class Method : uint8_t {
    kNearest,
    kBilinear,
    kBicubic,
    kArea,
    // The rest are the filters of ScaleAndTranslate, which always sample the centres of pixels.
    kBox,
    kTriangle,
    kKeysCubic,
    kMitchellCubic,
    kGaussian,
    kLanczos1,
    kLanczos3,
    kLanczos5,
  };

  // How positions in the output map to positions in the input.
  enum class Grid : uint8_t {
    kHalfPixel,     // pixels are squares whose centres are sampled: TensorFlow 2 and Keras
    kAlignCorners,  // the first and the last pixels coincide
    kLegacy,        // the first pixels coincide: TensorFlow 1's default
  };

  Method method = Method::kBilinear;
  Grid grid = Grid::kHalfPixel;
  // Whether a filter widens as the image shrinks, so that every pixel counts.
  bool antialias = false;
};

// What tf.image.resize does for a `method` such as "lanczos3". It casts to float32 first, unless
// the method is "nearest".
std::optional<Resampling> resampling_named(std::string_view method, bool antialias = false);
// One of ScaleAndTranslate's filters, such as "keyscubic".
std::optional<Resampling> filter_named(std::string_view name, bool antialias);

// Output pixel i is the sum, over j below `width`, of
// weights[i * width + j] * input[indices[i * width + j]].
struct Taps {
  int64_t width = 0;
  std::vector<int64_t> indices;
  std::vector<float> weights;
};

Taps taps_for(const Resampling& resampling, int64_t input_size, int64_t output_size);

// For a filter that takes input position x to `scale * x + translation`. The scale is positive.
Taps filter_taps(const Resampling& filter, int64_t input_size, int64_t output_size, float scale,
                 float translation);

}  // namespace trueshape::ops
