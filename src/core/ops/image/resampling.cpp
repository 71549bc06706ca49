// Positions are computed in float32, as TensorFlow's are: its rounding decides which pixels count.
#include "core/ops/image/resampling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <span>

#include "core/base/fail.h"
#include "core/base/integers.h"
#include "core/base/memory_limit.h"

namespace trueshape::ops {
namespace {

using Grid = Resampling::Grid;
using Method = Resampling::Method;

void require_countable(int64_t size) {
  constexpr int64_t kLongestSide = int64_t{1} << std::numeric_limits<float>::digits;
  if (size <= kLongestSide) return;
  fail(Code::kUnsupportedOp, "cannot resize to {} pixels; positions are exact up to {}", size,
       kLongestSide);
}

// Fills a table one output pixel at a time.
class TapWriter {
 public:
  TapWriter(int64_t input_size, int64_t output_size, int64_t width) : input_size_(input_size) {
    taps_.width = width;
    const int64_t count = checked_multiply(output_size, width);
    require_memory(checked_multiply(count, sizeof(int64_t)));
    taps_.indices.resize(count);
    taps_.weights.resize(taps_.indices.size());
  }

  // The weights of a pixel that draws on the inputs from `first` on. Edge pixels repeat.
  std::span<float> pixel(int64_t index, int64_t first) {
    for (int64_t j = 0; j < taps_.width; ++j) {
      taps_.indices[index * taps_.width + j] = std::clamp<int64_t>(first + j, 0, input_size_ - 1);
    }
    return std::span(taps_.weights).subspan(index * taps_.width, taps_.width);
  }

  Taps finish() { return std::move(taps_); }

 private:
  int64_t input_size_;
  Taps taps_;
};

int64_t floor_index(float position) { return static_cast<int64_t>(std::floor(position)); }
int64_t ceil_index(float position) { return static_cast<int64_t>(std::ceil(position)); }

void scale_to_sum_of_one(std::span<float> weights) {
  float sum = 0;
  for (const float weight : weights) sum += weight;
  const float factor = std::abs(sum) < 1000 * std::numeric_limits<float>::min() ? 0 : 1 / sum;
  for (float& weight : weights) weight *= factor;
}

// Keys' cubic convolution kernel, with slope `a` at a distance of one.
float cubic(float x, float a) {
  if (x >= 2) return 0;
  if (x >= 1) return ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
  return ((a + 2) * x - (a + 3)) * x * x + 1;
}

float mitchell(float x) {
  if (x >= 2) return 0;
  if (x >= 1) return ((-7.0F / 18 * x + 2) * x - 10.0F / 3) * x + 16.0F / 9;
  return (7.0F / 6 * x - 2) * x * x + 8.0F / 9;
}

template <int kLobes>
float lanczos(float x) {
  if (x > kLobes) return 0;
  if (x <= 1e-3F) return 1;
  const float angle = std::numbers::pi_v<float> * x;
  return kLobes * std::sin(angle) * std::sin(angle / kLobes) / (angle * angle);
}

struct Filter {
  Method method;
  std::string_view name;
  float radius;
  float (*weight)(float distance);
};

constexpr std::array<Filter, 8> kFilters = {{
    {Method::kBox, "box", 1, [](float x) { return x == 0.5F ? 0.5F : x < 0.5F; }},
    {Method::kTriangle, "triangle", 1, [](float x) { return std::max(1 - x, 0.0F); }},
    {Method::kKeysCubic, "keyscubic", 2, [](float x) { return cubic(x, -0.5F); }},
    {Method::kMitchellCubic, "mitchellcubic", 2, mitchell},
    {Method::kGaussian, "gaussian", 1.5F,
     [](float x) { return x < 1.5F ? std::exp(-2 * x * x) : 0; }},
    {Method::kLanczos1, "lanczos1", 1, lanczos<1>},
    {Method::kLanczos3, "lanczos3", 3, lanczos<3>},
    {Method::kLanczos5, "lanczos5", 5, lanczos<5>},
}};

// Where the output's pixels lie in the input.
struct Axis {
  Axis(Grid grid, int64_t input_size, int64_t output_size)
      : grid(grid), input_size(input_size), output_size(output_size) {
    const int64_t dropped =
        grid == Grid::kAlignCorners && std::min(input_size, output_size) > 1 ? 1 : 0;
    scale = static_cast<float>(input_size - dropped) / static_cast<float>(output_size - dropped);
  }

  float centre() const { return grid == Grid::kHalfPixel ? 0.5F : 0.0F; }
  float scaled(int64_t i) const { return (static_cast<float>(i) + centre()) * scale; }
  float position(int64_t i) const { return scaled(i) - centre(); }

  Grid grid;
  int64_t input_size;
  int64_t output_size;
  float scale;
};

Taps nearest_taps(const Axis& axis) {
  TapWriter taps(axis.input_size, axis.output_size, 1);
  for (int64_t i = 0; i < axis.output_size; ++i) {
    const float x = axis.scaled(i);
    taps.pixel(i, floor_index(axis.grid == Grid::kAlignCorners ? std::round(x) : x))[0] = 1;
  }
  return taps.finish();
}

Taps bilinear_taps(const Axis& axis) {
  Taps taps{.width = 2};
  for (int64_t i = 0; i < axis.output_size; ++i) {
    const float x = axis.position(i);
    const float fraction = x - std::floor(x);
    for (const int64_t index : {floor_index(x), ceil_index(x)}) {
      taps.indices.push_back(std::clamp<int64_t>(index, 0, axis.input_size - 1));
    }
    taps.weights.insert(taps.weights.end(), {1 - fraction, fraction});
  }
  return taps;
}

// On the half-pixel grid the kernel is softer, and what lies beyond the edge does not count.
Taps bicubic_taps(const Axis& axis) {
  constexpr float kPhases = 1024;  // TensorFlow looks the weights up in a table this fine
  const bool is_half_pixel = axis.grid == Grid::kHalfPixel;
  TapWriter taps(axis.input_size, axis.output_size, 4);
  for (int64_t i = 0; i < axis.output_size; ++i) {
    const float x = axis.position(i);
    const float fraction = std::nearbyint((x - std::floor(x)) * kPhases) / kPhases;
    const int64_t first = floor_index(x) - 1;
    const std::span<float> weights = taps.pixel(i, first);
    for (int64_t j = 0; j < 4; ++j) {
      if (is_half_pixel && (first + j < 0 || first + j >= axis.input_size)) continue;
      const float distance = std::abs(static_cast<float>(j - 1) - fraction);
      weights[j] = cubic(distance, is_half_pixel ? -0.5F : -0.75F);
    }
    if (is_half_pixel) scale_to_sum_of_one(weights);
  }
  return taps.finish();
}

Taps area_taps(const Axis& axis) {
  const auto edge = [&](int64_t i) { return static_cast<float>(i) * axis.scale; };
  int64_t width = 1;
  for (int64_t i = 0; i < axis.output_size; ++i) {
    width = std::max(width, ceil_index(edge(i + 1)) - floor_index(edge(i)));
  }
  TapWriter taps(axis.input_size, axis.output_size, width);
  for (int64_t i = 0; i < axis.output_size; ++i) {
    float left = std::floor(edge(i));
    for (float& weight : taps.pixel(i, floor_index(left))) {
      const float overlap = std::min(left + 1, edge(i + 1)) - std::max(left, edge(i));
      weight = std::max(overlap, 0.0F) / axis.scale;
      left += 1;
    }
  }
  return taps.finish();
}

}  // namespace

std::optional<Resampling> filter_named(std::string_view name, bool antialias) {
  const auto filter = std::ranges::find(kFilters, name, &Filter::name);
  if (filter == kFilters.end()) return std::nullopt;
  return Resampling{.method = filter->method, .antialias = antialias};
}

std::optional<Resampling> resampling_named(std::string_view method, bool antialias) {
  if (method == "nearest") return Resampling{Method::kNearest};
  if (method == "area") return Resampling{Method::kArea};
  if (method == "bilinear") return antialias ? filter_named("triangle", true) : Resampling{};
  if (method == "bicubic") {
    return antialias ? filter_named("keyscubic", true) : Resampling{Method::kBicubic};
  }
  return filter_named(method, antialias);
}

Taps filter_taps(const Resampling& filter, int64_t input_size, int64_t output_size, float scale,
                 float translation) {
  require_countable(output_size);
  const Filter& kernel = *std::ranges::find(kFilters, filter.method, &Filter::method);
  const auto size = static_cast<float>(input_size);
  const float step = 1 / scale;
  const float stretch = filter.antialias ? std::max(step, 1.0F) : 1;
  const float reach = kernel.radius * stretch;
  const auto width = static_cast<int64_t>(std::min(size, 2 * std::ceil(reach) + 1));
  const auto within = [&](float x) { return static_cast<int64_t>(std::clamp(x, 0.0F, size - 1)); };
  TapWriter taps(input_size, output_size, width);
  for (int64_t i = 0; i < output_size; ++i) {
    const float x = (static_cast<float>(i) + 0.5F) * step - step * translation;
    const bool is_inside = x >= 0 && x <= size;
    if (!is_inside) continue;
    const int64_t first = within(std::ceil(x - reach - 0.5F));
    const int64_t last = within(std::floor(x + reach - 0.5F));
    const std::span<float> weights = taps.pixel(i, first);
    for (int64_t j = 0; j < width && first + j <= last; ++j) {
      const float offset = static_cast<float>(first + j) + 0.5F - x;
      weights[j] = kernel.weight(std::abs(offset * (1 / stretch)));
    }
    scale_to_sum_of_one(weights);
  }
  return taps.finish();
}

Taps taps_for(const Resampling& resampling, int64_t input_size, int64_t output_size) {
  require_countable(output_size);
  const Axis axis(resampling.grid, input_size, output_size);
  switch (resampling.method) {
    case Method::kNearest:
      return nearest_taps(axis);
    case Method::kBilinear:
      return bilinear_taps(axis);
    case Method::kBicubic:
      return bicubic_taps(axis);
    case Method::kArea:
      return area_taps(axis);
    default:
      return filter_taps(resampling, input_size, output_size,
                         static_cast<float>(output_size) / static_cast<float>(input_size), 0);
  }
}

}  // namespace trueshape::ops
