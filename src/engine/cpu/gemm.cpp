#include "engine/cpu/gemm.h"

#include <array>
#include <utility>

#include "core/base/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gemm.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

// A tile's sums, one row of the panel and one broadcast must fit the vector registers: 6 x 4 of 32,
// or 6 x 2 of 16. Eight sums keep two multipliers busy, and eight row pointers fit their registers.
constexpr int kRegisters = kIsAvx512 || HWY_ARCH_ARM_A64 ? 32 : 16;
constexpr int kMaxVectors = kRegisters / 8;
constexpr int kMaxRows = 8;
constexpr int rows_beside(int vectors) {
  // WebAssembly's compilers keep a few registers for themselves.
  return std::min(kMaxRows,
                  (kRegisters - (HWY_ARCH_WASM ? 8 : 4) - (vectors > 2 ? 4 : 0)) / vectors);
}

// A pass reads at most this many rows of a panel, so that all its tiles find them in cache.
constexpr int64_t kPassDepth = 512;

HWY_ALIGN constexpr float kNoBias[kMaxVectors * kLanes] = {};

// One pass down the rows, over part of the depth: out = clamp(left * right + bias + addend).
struct Pass {
  Rows left;
  Panel right;
  const float* bias;  // can be read to the end of its last vector
  View addend;
  float low;
  float high;
  Region out;
  // While it multiplies, a pass prefetches the weights after its own, a few bytes at each step.
  uintptr_t upcoming;
  int64_t upcoming_step;
  int64_t position_in_line = 0;
};

// Walks down the left operand's rows.
template <int kRows>
HWY_INLINE void next_rows(Pass& pass, const float* (&rows)[kRows]) {
  const float* row = pass.left.data;
  const int64_t step = pass.left.step;
  int64_t position = pass.position_in_line;
  if (HWY_LIKELY(position + kRows < pass.left.line_length)) {
    unrolled<kRows>([&](auto r) HWY_ATTR { rows[r] = std::exchange(row, row + step); });
    position += kRows;
  } else {
    unrolled<kRows>([&](auto r) HWY_ATTR {
      const bool wraps = ++position == pass.left.line_length;
      rows[r] = std::exchange(row, row + (wraps ? pass.left.line_step : step));
      position = wraps ? 0 : position;
    });
  }
  pass.left.data = row;
  pass.position_in_line = position;
}

// Finishes the rows of a tile whose last vector is not full.
HWY_NOINLINE void store_ragged(const Pass& pass, const float* sums, int64_t rows, int64_t step) {
  for (int64_t r = 0; r < rows; ++r) {
    for_each_vector(pass.right.columns, [&](int64_t i, auto lanes) HWY_ATTR {
      Vector sum = AllLanes::load(sums + r * step + i);
      if (pass.addend.data) sum += lanes.load(pass.addend.data + r * pass.addend.row_stride + i);
      lanes.store(clamp(sum, splat(pass.low), splat(pass.high)),
                  pass.out.data + r * pass.out.stride + i);
    });
  }
}

template <int kRows, int kVectors>
struct Tile {
  Vector sums[kRows][kVectors];

  // Calls `body(sum, row, first column)`.
  template <class Body>
  HWY_INLINE void for_each(const Body& body) {
    unrolled<kRows * kVectors>([&](auto i) HWY_ATTR {
      body(sums[i / kVectors][i % kVectors], i / kVectors, i % kVectors * kLanes);
    });
  }

  HWY_INLINE void accumulate(Pass& pass) {
    const float* rows[kRows];
    next_rows(pass, rows);
    const float* right = pass.right.data;
    uintptr_t upcoming = pass.upcoming;
    const int64_t step = pass.left.element_step;
    for (int64_t k : pass.left.runs) {
      for (const float* end = right + pass.left.run_length * pass.right.step; right != end;
           right += pass.right.step, k += step) {
        Vector weights[kVectors];
        unrolled<kVectors>([&](auto v)
                               HWY_ATTR { weights[v] = AllLanes::load(right + v * kLanes); });
        if constexpr (kVectors > 1) {
          prefetch(upcoming);
          upcoming += pass.upcoming_step;
        }
        for_each([&](Vector& sum, int r, int column) HWY_ATTR {
          sum = multiply_add(splat(rows[r][k]), weights[column / kLanes], sum);
        });
      }
    }
    pass.upcoming = upcoming;
  }

  HWY_INLINE void store(const Pass& pass) {
    if (HWY_UNLIKELY(pass.right.columns != kVectors * kLanes)) {
      HWY_ALIGN float spilled[kRows][kVectors * kLanes];
      for_each([&](Vector sum, int r, int column)
                   HWY_ATTR { AllLanes::store(sum, &spilled[r][column]); });
      store_ragged(pass, spilled[0], kRows, kVectors * kLanes);
      return;
    }
    if (const float* addend = pass.addend.data) {
      for_each([&](Vector& sum, int, int column) HWY_ATTR {
        sum += AllLanes::load(addend + column);
        if (column == (kVectors - 1) * kLanes) addend += pass.addend.row_stride;
      });
    }
    // Clamping uses the same execution units as multiplication, so infinite bounds are skipped.
    if (const float low = pass.low; low != Epilogue().low) {
      for_each([&](Vector& sum, int, int) HWY_ATTR { sum = at_least(sum, splat(low)); });
    }
    if (const float high = pass.high; high != Epilogue().high) {
      for_each([&](Vector& sum, int, int) HWY_ATTR { sum = at_most(sum, splat(high)); });
    }
    float* out = pass.out.data;
    const int64_t stride = pass.out.stride;
    for_each([&](Vector sum, int, int column) HWY_ATTR {
      AllLanes::store(sum, out + column);
      if (column == (kVectors - 1) * kLanes) out += stride;
    });
  }
};

// A panel's results are a narrow strip of the output, which the hardware does not prefetch.
template <int kRows, int kVectors>
HWY_INLINE void prefetch_tile(const float* first, int64_t stride) {
  constexpr int kLines = ceil_div(kVectors * kLanes, kLineFloats);
  unrolled<kRows * kLines>([&](auto i) HWY_ATTR {
    __builtin_prefetch(first + i / kLines * stride + i % kLines * kLineFloats);
  });
}

template <int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void run_tiles(Pass& pass, int64_t tiles) {
  for (; tiles > 0; --tiles) {
    Tile<kRows, kVectors> tile;
    tile.for_each([&](Vector& sum, int, int column)
                      HWY_ATTR { sum = AllLanes::load(pass.bias + column); });
    prefetch_tile<kRows, kVectors>(pass.out.data, pass.out.stride);
    if (pass.addend.data) prefetch_tile<kRows, kVectors>(pass.addend.data, pass.addend.row_stride);
    tile.accumulate(pass);
    tile.store(pass);
    pass.out.data += kRows * pass.out.stride;
    if (pass.addend.data) pass.addend.data += kRows * pass.addend.row_stride;
  }
}

// Covers the rows with tiles whose heights differ by at most one, so that none is very short.
template <int kVectors>
void run_pass(Pass& pass) {
  constexpr int kRows = rows_beside(kVectors);
  static constexpr auto kByHeight = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{&run_tiles<kIndex + 1, kVectors>...};
  }(std::make_integer_sequence<int, kRows>());

  const auto rows = static_cast<uint64_t>(pass.left.count);
  const uint64_t tiles = (rows + kRows - 1) / kRows;
  const uint64_t height = rows / tiles;
  const uint64_t taller = rows % tiles;
  constexpr uint64_t kRowBytes = kVectors * kLanes * sizeof(float);
  pass.upcoming_step =
      std::min<uint64_t>((kRowBytes + tiles - 1) / tiles, kLineFloats * sizeof(float));
  if (taller > 0) kByHeight[height](pass, taller);
  kByHeight[height - 1](pass, tiles - taller);
}

void run_pass(Pass& pass) {
  static constexpr auto kByWidth = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{&run_pass<kIndex + 1>...};
  }(std::make_integer_sequence<int, kMaxVectors>());

  const int64_t depth = pass.left.run_length * std::ssize(pass.left.runs);
  pass.upcoming = reinterpret_cast<uintptr_t>(pass.right.data + depth * pass.right.step);
  // next_rows() steps from the last row of a line, not the first.
  if (pass.left.line_length <= pass.left.count) {
    pass.left.line_step -= (pass.left.line_length - 1) * pass.left.step;
  }
  kByWidth[(pass.right.columns - 1) / kLanes](pass);
}

// Splits a deep product into passes that accumulate in the output. The first pass adds the bias and
// the residual, and the last one clamps.
void run_in_passes(const Pass& whole) {
  const Rows& left = whole.left;
  const int64_t runs = std::ssize(left.runs);
  const int64_t runs_at_once = std::max<int64_t>(1, kPassDepth / left.run_length);
  const int64_t pieces = ceil_div(left.run_length, kPassDepth);
  for (int64_t run = 0; run < runs; run += runs_at_once) {
    for (int64_t index = 0; index < pieces; ++index) {
      const Range piece = Range::part(left.run_length, index, pieces);
      Pass pass = whole;
      pass.left.runs = left.runs.subspan(run, std::min(runs_at_once, runs - run));
      pass.left.data += piece.begin * left.element_step;
      pass.left.run_length = piece.size();
      pass.right.data += (run * left.run_length + piece.begin) * whole.right.step;
      if (run > 0 || index > 0) {
        pass.bias = kNoBias;
        pass.addend = {whole.out.data, whole.out.stride};
      }
      if (run + runs_at_once < runs || index + 1 < pieces) {
        pass.low = Epilogue().low;
        pass.high = Epilogue().high;
      }
      run_pass(pass);
    }
  }
}

TileShape tile_shape() { return {kLanes, kMaxVectors}; }

void multiply(const Rows& left, const Panel& right, const Epilogue& epilogue, const Region& out) {
  if (left.count == 0 || right.columns == 0) return;
  Pass pass = {
      .left = left,
      .right = right,
      .bias = epilogue.bias ? epilogue.bias + out.column : kNoBias,
      .addend = epilogue.residual.data ? epilogue.residual.at(out.row, out.column) : View(),
      .low = epilogue.low,
      .high = epilogue.high,
      .out = out};
  HWY_ALIGN float padded_bias[kMaxVectors * kLanes];
  if (epilogue.bias && right.columns % kLanes != 0) {
    for_each_vector(right.columns, [&](int64_t i, auto lanes) HWY_ATTR {
      AllLanes::store(lanes.load(pass.bias + i), padded_bias + i);
    });
    pass.bias = padded_bias;
  }
  if (left.run_length * std::ssize(left.runs) <= kPassDepth) {
    run_pass(pass);
  } else {
    run_in_passes(pass);
  }
  finish(epilogue, out, left.count, right.columns);
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {

TileShape tile_shape() { return TRUESHAPE_DISPATCH(tile_shape)(); }

void multiply(const Rows& left, const Panel& right, const Epilogue& epilogue, const Region& out) {
  TRUESHAPE_DISPATCH(multiply)(left, right, epilogue, out);
}

}  // namespace trueshape::cpu
#endif
