#include "engine/cpu/normalization.h"

#include <cmath>

#include "engine/cpu/copy.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/normalization.cpp"
#include "engine/cpu/simd-inl.h"
// This header must come after simd-inl.h, whose definitions it uses.
#include "engine/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

// With kByLane, each lane is a softmax of its own, down `count` / kLanes vectors.
// A NaN need not reach the maximum: it reaches the sum, and from there every result.
template <bool kByLane>
HWY_INLINE void softmax_of(const float* input, int64_t count, bool logarithm, float* output) {
  Vector largest = splat(-kInfinity);
  for_each_vector(count, [&](int64_t i, auto lanes) HWY_ATTR {
    largest = hn::Max(largest, lanes.or_else(lanes.load(input + i), largest));
  });
  if constexpr (!kByLane) largest = hn::MaxOfLanes(kFloats, largest);

  Vector sum = zeros();
  for_each_vector(count, [&](int64_t i, auto lanes) HWY_ATTR {
    const Vector shifted = lanes.load(input + i) - largest;
    const Vector weight = quick_exp(shifted);
    sum += lanes.or_else(weight, zeros());
    lanes.store(logarithm ? shifted : weight, output + i);
  });
  if constexpr (!kByLane) sum = hn::SumOfLanes(kFloats, sum);

  const Vector correction = logarithm ? log(sum) : splat(1) / sum;
  for_each_vector(count, [&](int64_t i, auto lanes) HWY_ATTR {
    const Vector value = lanes.load(output + i);
    lanes.store(logarithm ? value - correction : value * correction, output + i);
  });
}

void softmax_rows(const float* input, int64_t rows, int64_t length, bool logarithm, float* output) {
  if (length >= kLanes) {
    for (int64_t row = 0; row < rows; ++row) {
      softmax_of<false>(input + row * length, length, logarithm, output + row * length);
    }
    return;
  }
  // Rows shorter than a vector, such as a pixel's few classes, are transposed so that each lane
  // holds one row. Taking each stage through several groups lets their long chains of instructions
  // overlap.
  constexpr int64_t kGroups = 8;
  HWY_ALIGN float turned[kGroups][kLanes * kLanes] = {};
  for (; rows > 0; rows -= kGroups * kLanes) {
    const int64_t groups = std::min(kGroups, ceil_div(rows, kLanes));
    const auto count = [&](int64_t group) { return std::min(kLanes, rows - group * kLanes); };
    for (int64_t g = 0; g < groups; input += count(g++) * length) {
      copy_rows({input, 1, length}, length, count(g), nullptr, turned[g], kLanes);
    }
    for (int64_t g = 0; g < groups; ++g)
      softmax_of<true>(turned[g], length * kLanes, logarithm, turned[g]);
    for (int64_t g = 0; g < groups; output += count(g++) * length) {
      copy_rows({turned[g], 1, kLanes}, count(g), length, nullptr, output, length);
    }
  }
}

void normalize_row(const LayerNorm& norm, const float* input, float* output) {
  Vector sum = zeros();
  for_each_vector(norm.length,
                  [&](int64_t i, auto lanes) HWY_ATTR { sum += lanes.load(input + i); });
  const Vector mean = splat(sum_of_lanes(sum) / norm.length);

  Vector squares = zeros();
  for_each_vector(norm.length, [&](int64_t i, auto lanes) HWY_ATTR {
    const Vector deviation = lanes.or_else(lanes.load(input + i) - mean, zeros());
    squares = multiply_add(deviation, deviation, squares);
  });
  const Vector factor =
      splat(1) / hn::Sqrt(splat(sum_of_lanes(squares) / norm.length + norm.epsilon));

  for_each_vector(norm.length, [&](int64_t i, auto lanes) HWY_ATTR {
    Vector value = (lanes.load(input + i) - mean) * factor;
    if (norm.scale) value *= lanes.load(norm.scale + i);
    if (norm.offset) value += lanes.load(norm.offset + i);
    lanes.store(value, output + i);
  });
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {

void softmax_rows(const float* input, int64_t rows, int64_t length, bool logarithm, float* output) {
  TRUESHAPE_DISPATCH(softmax_rows)(input, rows, length, logarithm, output);
}

void softmax(Workspace& workspace, const float* input, int64_t rows, int64_t length, bool logarithm,
             float* output) {
  workspace.run_ranges(rows, rows * (10.0 + length), [&](Range part) {
    const int64_t first = part.begin * length;
    softmax_rows(input + first, part.size(), length, logarithm, output + first);
  });
}

void normalize(Workspace& workspace, const LayerNorm& norm, const float* input, int64_t rows,
               float* output) {
  auto* const normalize_one = TRUESHAPE_DISPATCH(normalize_row);
  workspace.run_ranges(rows, rows * (40 + norm.length / 2.0), [&](Range part) {
    for (int64_t row = part.begin; row < part.end; ++row) {
      normalize_one(norm, input + row * norm.length, output + row * norm.length);
    }
  });
}

}  // namespace trueshape::cpu
#endif
