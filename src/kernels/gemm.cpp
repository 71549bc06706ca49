#include "kernels/gemm.h"

#include <array>
#include <utility>

#include "base/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm.cpp"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::kernels::HWY_NAMESPACE {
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

// One pass down the rows, over part of the depth: out = clamp(left * right + bias + addend).
struct Pass {
  Rows left;
  Panel right;
  const float* bias;
  View addend;
  float low;
  float high;
  Region out;
  // While it multiplies, a pass fetches the weights that follow its own, a few bytes at each step.
  uintptr_t upcoming;
  int64_t upcoming_step;
  int64_t position_in_line = 0;
};

// Walks down the left operand's rows.
HWY_INLINE const float* next_row(Pass& pass) {
  const float* row = pass.left.data;
  const bool wraps = ++pass.position_in_line == pass.left.line_length;
  pass.left.data += wraps ? pass.left.line_step : pass.left.step;
  pass.position_in_line = wraps ? 0 : pass.position_in_line;
  return row;
}

template <int kRows, int kVectors>
struct Tile {
  Vector sums[kRows][kVectors];

  // Calls `body(vector, lanes)` for each vector of a row.
  template <class Body>
  static HWY_INLINE void across(const FirstLanes& last, const Body& body) {
    TRUESHAPE_UNROLL
    for (int v = 0; v < kVectors - 1; ++v) body(v, AllLanes());
    body(kVectors - 1, last);
  }

  HWY_INLINE void start(const float* bias, const FirstLanes& last) {
    across(last, [&](int v, auto lanes) HWY_ATTR {
      const Vector first = bias ? lanes.load(bias + v * kLanes) : zeros();
      TRUESHAPE_UNROLL
      for (int r = 0; r < kRows; ++r) sums[r][v] = first;
    });
  }

  HWY_INLINE void accumulate(Pass& pass) {
    const float* rows[kRows];
    TRUESHAPE_UNROLL
    for (const float*& row : rows) row = next_row(pass);
    const float* right = pass.right.data;
    uintptr_t upcoming = pass.upcoming;
    const int64_t step = pass.left.element_step;
    for (int64_t k : pass.left.runs) {
      for (const float* end = right + pass.left.run_length * pass.right.step; right != end;
           right += pass.right.step, k += step) {
        Vector weights[kVectors];
        TRUESHAPE_UNROLL
        for (int v = 0; v < kVectors; ++v) weights[v] = AllLanes::load(right + v * kLanes);
        if constexpr (kVectors > 1) {
          prefetch(upcoming);
          upcoming += pass.upcoming_step;
        }
        TRUESHAPE_UNROLL
        for (int r = 0; r < kRows; ++r) {
          const Vector element = splat(rows[r][k]);
          TRUESHAPE_UNROLL
          for (int v = 0; v < kVectors; ++v)
            sums[r][v] = hn::MulAdd(element, weights[v], sums[r][v]);
        }
      }
    }
    pass.upcoming = upcoming;
  }

  HWY_INLINE void store(Pass& pass, const FirstLanes& last) {
    if (const float* addend = pass.addend.data) {
      TRUESHAPE_UNROLL
      for (int r = 0; r < kRows; ++r, addend += pass.addend.row_stride) {
        across(last,
               [&](int v, auto lanes) HWY_ATTR { sums[r][v] += lanes.load(addend + v * kLanes); });
      }
      pass.addend.data = addend;
    }
    const Vector low = splat(pass.low);
    const Vector high = splat(pass.high);
    float* out = pass.out.data;
    const int64_t stride = pass.out.stride;
    TRUESHAPE_UNROLL
    for (int r = 0; r < kRows; ++r, out += stride) {
      across(last, [&](int v, auto lanes)
                       HWY_ATTR { lanes.store(clamp(sums[r][v], low, high), out + v * kLanes); });
    }
    pass.out.data = out;
  }
};

template <int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void run_tiles(Pass& pass, int64_t tiles) {
  const FirstLanes last(pass.right.columns - (kVectors - 1) * kLanes);
  for (; tiles > 0; --tiles) {
    Tile<kRows, kVectors> tile;
    tile.start(pass.bias, last);
    tile.accumulate(pass);
    tile.store(pass, last);
  }
}

// Covers the rows with tiles of two neighbouring heights, so that none is much too short.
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
  // next_row() steps from the last row of a line, not the first.
  if (pass.left.line_length <= pass.left.count) {
    pass.left.line_step -= (pass.left.line_length - 1) * pass.left.step;
  }
  kByWidth[(pass.right.columns - 1) / kLanes](pass);
}

// Several passes add up in the output. The first adds the bias and residual, and the last clamps.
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
        pass.bias = nullptr;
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
      .bias = epilogue.bias ? epilogue.bias + out.column : nullptr,
      .addend = epilogue.residual.data ? epilogue.residual.at(out.row, out.column) : View(),
      .low = epilogue.low,
      .high = epilogue.high,
      .out = out};
  if (left.run_length * std::ssize(left.runs) <= kPassDepth) {
    run_pass(pass);
  } else {
    run_in_passes(pass);
  }
  finish(epilogue, out, left.count, right.columns);
}

}  // namespace
}  // namespace trueshape::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::kernels {

TileShape tile_shape() { return TRUESHAPE_DISPATCH(tile_shape)(); }

void multiply(const Rows& left, const Panel& right, const Epilogue& epilogue, const Region& out) {
  TRUESHAPE_DISPATCH(multiply)(left, right, epilogue, out);
}

}  // namespace trueshape::kernels
#endif
