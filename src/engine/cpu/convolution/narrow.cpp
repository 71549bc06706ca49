#include "engine/cpu/convolution/narrow.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/convolution/narrow.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

template <int kColumns>
HWY_FLATTEN void multiply_columns(const Rows& left, const float* right, const Epilogue& epilogue,
                                  const Region& out) {
  // The sums, one vector from each row and one vector of weights must fit in 16 registers.
  constexpr int kRows = std::min(6, 15 / (kColumns + 1));
  const int64_t depth = left.run_length * std::ssize(left.runs);
  const float* line = left.data;
  int64_t position = 0;
  for (int64_t first = 0; first < left.count; first += kRows) {
    // A last, short tile repeats its last row.
    const float* rows[kRows];
    unrolled<kRows>([&](auto r) HWY_ATTR {
      rows[r] = line + position * left.step;
      if (first + r + 1 >= left.count || ++position < left.line_length) return;
      position = 0;
      line += left.line_step;
    });
    Vector sums[kRows * kColumns];
    unrolled<kRows * kColumns>([&](auto i) HWY_ATTR { sums[i] = zeros(); });
    const float* weights = right;
    for (const int64_t run : left.runs) {
      for_each_vector(left.run_length, [&](int64_t k, auto lanes) HWY_ATTR {
        Vector inputs[kRows];
        unrolled<kRows>([&](auto r) HWY_ATTR { inputs[r] = lanes.load(rows[r] + run + k); });
        unrolled<kColumns>([&](auto c) HWY_ATTR {
          const Vector weight = lanes.load(weights + c * depth + k);
          unrolled<kRows>([&](auto r) HWY_ATTR {
            sums[r * kColumns + c] = multiply_add(inputs[r], weight, sums[r * kColumns + c]);
          });
        });
      });
      weights += left.run_length;
    }
    float totals[kRows * kColumns];
    unrolled<kRows * kColumns>([&](auto i) HWY_ATTR { totals[i] = sum_of_lanes(sums[i]); });
    for (int64_t i = 0; i < std::min<int64_t>(kRows, left.count - first) * kColumns; ++i) {
      const Region place = out.at(first + i / kColumns, i % kColumns);
      float result = totals[i];
      if (epilogue.bias) result += epilogue.bias[place.column];
      if (epilogue.residual.data) result += *epilogue.residual.at(place.row, place.column).data;
      // std::max and std::min both keep a NaN that is their first operand.
      *place.data = std::min(std::max(result, epilogue.low), epilogue.high);
    }
  }
}

void multiply_narrow(const Rows& left, const float* right, int64_t columns,
                     const Epilogue& epilogue, const Region& out) {
  constexpr std::array<decltype(&multiply_columns<1>), kMostNarrowColumns> kByWidth = {
      &multiply_columns<1>, &multiply_columns<2>, &multiply_columns<3>, &multiply_columns<4>};
  kByWidth[columns - 1](left, right, epilogue, out);
  finish(epilogue, out, left.count, columns);
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {

void multiply_narrow(const Rows& left, const float* right, int64_t columns,
                     const Epilogue& epilogue, const Region& out) {
  TRUESHAPE_DISPATCH(multiply_narrow)(left, right, columns, epilogue, out);
}

}  // namespace trueshape::cpu
#endif
