#include "io/data/pixels.h"

#include <algorithm>
#include <cmath>

#include "core/base/tensor_access.h"

namespace trueshape::data {
namespace {

// The two source pixels around the centre of a new one, and the second's share.
struct Neighbours {
  int64_t low;
  int64_t high;
  float share;
};

std::vector<Neighbours> find_neighbours(int64_t from, int64_t to, int64_t stride) {
  const float scale = static_cast<float>(from) / static_cast<float>(to);
  std::vector<Neighbours> neighbours(to);
  for (int64_t i = 0; i < to; ++i) {
    const float centre = (static_cast<float>(i) + 0.5F) * scale - 0.5F;
    const auto offset = [&](float at) { return std::clamp<int64_t>(at, 0, from - 1) * stride; };
    neighbours[i] = {offset(std::floor(centre)), offset(std::ceil(centre)),
                     centre - std::floor(centre)};
  }
  return neighbours;
}

template <class T>
void interpolate(const Tensor& pixels, Tensor& resized) {
  const int64_t channels = pixels.extent(2);
  const auto rows =
      find_neighbours(pixels.extent(0), resized.extent(0), pixels.extent(1) * channels);
  const auto columns = find_neighbours(pixels.extent(1), resized.extent(1), channels);
  const auto mix = [](float a, float b, float share) { return a + (b - a) * share; };
  auto* out = resized.mutable_data<float>();
  for (const Neighbours& y : rows) {
    for (const Neighbours& x : columns) {
      for (const T* in = pixels.data<T>(); in != pixels.data<T>() + channels; ++in) {
        *out++ = mix(mix(in[y.low + x.low], in[y.low + x.high], x.share),
                     mix(in[y.high + x.low], in[y.high + x.high], x.share), y.share);
      }
    }
  }
}

}  // namespace

Tensor turn_upright(const Tensor& pixels, int orientation) {
  if (orientation == 1) return pixels;
  const bool is_transposed = orientation >= 5;
  const bool mirrors_columns = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool mirrors_rows =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const int64_t height = pixels.extent(0);
  const int64_t width = pixels.extent(1);
  Extents extents = pixels.extents();
  if (is_transposed) std::swap(extents[0], extents[1]);
  Tensor upright = TensorAccess::uninitialized(pixels.dtype(), extents);
  const size_t pixel_size = pixels.extent(2) * size_of(pixels.dtype());
  for (int64_t y = 0; y < height; ++y) {
    const int64_t row = mirrors_rows ? height - 1 - y : y;
    for (int64_t x = 0; x < width; ++x) {
      const int64_t column = mirrors_columns ? width - 1 - x : x;
      const int64_t to = is_transposed ? column * height + row : row * width + column;
      std::copy_n(pixels.data<char>() + (y * width + x) * pixel_size, pixel_size,
                  upright.mutable_data<char>() + to * pixel_size);
    }
  }
  return upright;
}

Tensor resize_bilinear(const Tensor& pixels, int64_t height, int64_t width) {
  Tensor resized = TensorAccess::uninitialized(DType::kFloat32, {height, width, pixels.extent(2)});
  (pixels.dtype() == DType::kUInt8 ? interpolate<uint8_t> : interpolate<uint16_t>)(pixels, resized);
  return resized;
}

Tensor to_channels_first(const Tensor& pixels) {
  const int64_t channels = pixels.extent(2);
  const int64_t area = pixels.extent(0) * pixels.extent(1);
  Tensor planes =
      TensorAccess::uninitialized(DType::kFloat32, {channels, pixels.extent(0), pixels.extent(1)});
  for (int64_t i = 0; i < pixels.size(); ++i) {
    planes.mutable_data<float>()[i % channels * area + i / channels] = pixels.data<float>()[i];
  }
  return planes;
}

}  // namespace trueshape::data
