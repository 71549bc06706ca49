#include "engine/cpu/formula.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/formula.cpp"
#include "engine/cpu/simd-inl.h"
// This header must come after simd-inl.h, whose definitions it uses.
#include "engine/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

// Room for the results of all steps on one tile: half of the smallest first-level cache.
constexpr int64_t kTemporaryFloats = 4096;

// One step on one tile.
struct Call {
  std::array<View, 3> operands;
  int64_t rows;
  int64_t columns;
  float* out;
  int64_t out_stride;
};

// Reads along a row, or repeats its only element, without a branch for each vector.
class RowReader {
 public:
  HWY_INLINE void start(const View& view, int64_t row, float* repeated) {
    next_ = view.data + row * view.row_stride;
    step_ = view.column_stride * kLanes;
    if (step_ != 0) return;
    AllLanes::store(splat(*next_), repeated);
    next_ = repeated;
  }

  template <class Lanes>
  HWY_INLINE Vector read(const Lanes& lanes) {
    const Vector value = lanes.load(next_);
    next_ += step_;
    return value;
  }

 private:
  const float* next_;
  int64_t step_;
};

template <int kArity, class F>
HWY_NOINLINE HWY_FLATTEN void map(const Call& call, F function) {
  HWY_ALIGN float repeated[kArity][kLanes];
  RowReader readers[kArity];
  const int64_t columns = call.columns;
  for (int64_t row = 0; row < call.rows; ++row) {
    TRUESHAPE_UNROLL
    for (int i = 0; i < kArity; ++i) readers[i].start(call.operands[i], row, repeated[i]);
    float* out = call.out + row * call.out_stride;
    for_each_vector(columns, [&](int64_t i, auto lanes) HWY_ATTR {
      const Vector x = readers[0].read(lanes);
      if constexpr (kArity == 1) {
        lanes.store(function(x), out + i);
      } else if constexpr (kArity == 2) {
        lanes.store(function(x, readers[1].read(lanes)), out + i);
      } else {
        lanes.store(function(x, readers[1].read(lanes), readers[2].read(lanes)), out + i);
      }
    });
  }
}

HWY_INLINE Vector truth(hn::Mask<Floats> mask) { return hn::IfThenElseZero(mask, splat(1)); }

HWY_INLINE Vector ramp(Vector x, const std::array<float, 4>& p) {
  return clamp(x + splat(p[0]), splat(p[1]), splat(p[2])) * splat(p[3]);
}

#define UNARY(result) map<1>(call, [=](Vector x) HWY_ATTR { return result; })
#define BINARY(result) map<2>(call, [=](Vector x, Vector y) HWY_ATTR { return result; })
#define TERNARY(result) map<3>(call, [](Vector x, Vector y, Vector z) HWY_ATTR { return result; })

void run_step(const Formula::Step& step, const Call& call) {
  using enum Operation;
  const std::array<float, 4> p = step.constants;
  // clang-format off
  switch (step.operation) {
    case kCopy: UNARY(x); break;
    case kNegate: UNARY(hn::Neg(x)); break;
    case kNot: UNARY(truth(x == zeros())); break;
    case kAbs: UNARY(hn::Abs(x)); break;
    case kSign: UNARY(hn::IfThenElse(hn::Abs(x) > zeros(), hn::CopySign(splat(1), x), x)); break;
    case kFloor: UNARY(hn::Floor(x)); break;
    case kCeil: UNARY(hn::Ceil(x)); break;
    case kRound: UNARY(round_to_even(x)); break;
    case kSqrt: UNARY(hn::Sqrt(x)); break;
    case kRsqrt: UNARY(splat(1) / hn::Sqrt(x)); break;
    case kExp: UNARY(exp(x)); break;
    case kLog: UNARY(log(x)); break;
    case kSigmoid: UNARY(times_sigmoid(splat(1), x)); break;
    case kTanh: UNARY(tanh(x)); break;
    case kErf: UNARY(erf(x)); break;
    case kErfc: UNARY(erfc(x)); break;
    case kElu: UNARY(hn::IfThenElse(x < zeros(), expm1(at_most(x, zeros())), x)); break;
    case kSoftplus: UNARY(softplus(x)); break;
    case kSwish: UNARY(swish(x)); break;
    case kRamp: UNARY(ramp(x, p)); break;
    case kAdd: BINARY(x + y); break;
    case kSubtract: BINARY(x - y); break;
    case kMultiply: BINARY(x * y); break;
    case kDivide: BINARY(x / y); break;
    case kMaximum: BINARY(maximum(x, y)); break;
    case kMinimum: BINARY(minimum(x, y)); break;
    case kLess: BINARY(truth(x < y)); break;
    case kLessEqual: BINARY(truth(x <= y)); break;
    case kEqual: BINARY(truth(x == y)); break;
    case kNotEqual: BINARY(truth(hn::Not(x == y))); break;
    case kLeaky: BINARY(hn::IfThenElse(x > zeros(), x, x * y)); break;
    case kRampTimes: BINARY(ramp(x, p) * y); break;
    case kMultiplyAdd: TERNARY(x * y + z); break;
    case kSelect: TERNARY(hn::IfThenElse(x == zeros(), z, y)); break;
  }
  // clang-format on
}

#undef UNARY
#undef BINARY
#undef TERNARY

// `tile` says where the result goes; the inputs are read from (row, column) on.
void run_tile(const Formula& formula, const Views& inputs, int64_t row, int64_t column,
              const Call& tile, int64_t tile_floats) {
  HWY_ALIGN float temporaries[kTemporaryFloats];
  const auto value = [&](int index) {
    if (index < formula.inputs) return inputs[index].at(row, column);
    return View{temporaries + (index - formula.inputs) * tile_floats, tile.columns};
  };
  for (size_t i = 0; i < formula.steps.size(); ++i) {
    const Formula::Step& step = formula.steps[i];
    Call call = tile;
    if (i + 1 < formula.steps.size()) {
      call.out = temporaries + i * tile_floats;
      call.out_stride = tile.columns;
    }
    bool is_one_row = call.out_stride == tile.columns;
    for (int k = 0; k < 3; ++k) {
      const View operand = call.operands[k] = value(step.operands[k]);
      is_one_row = is_one_row && operand.row_stride == operand.column_stride * tile.columns;
    }
    if (is_one_row) call.columns *= std::exchange(call.rows, 1);
    run_step(step, call);
  }
}

void run(const Formula& formula, const Views& inputs, int64_t rows, int64_t columns, float* out,
         int64_t out_stride) {
  if (rows == 0 || columns == 0) return;
  const int64_t temporaries = std::ssize(formula.steps) - 1;
  const int64_t tile_floats =
      temporaries == 0 ? rows * columns : kTemporaryFloats / temporaries / kLanes * kLanes;
  const int64_t tile_rows = std::max<int64_t>(1, tile_floats / columns);
  for (int64_t row = 0; row < rows; row += tile_rows) {
    for (int64_t column = 0; column < columns; column += tile_floats) {
      const Call tile = {.rows = std::min(tile_rows, rows - row),
                         .columns = std::min(tile_floats, columns - column),
                         .out = out + row * out_stride + column,
                         .out_stride = out_stride};
      run_tile(formula, inputs, row, column, tile, tile_floats);
    }
  }
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {

void run(const Formula& formula, const Views& inputs, int64_t rows, int64_t columns, float* out,
         int64_t out_stride) {
  TRUESHAPE_DISPATCH(run)(formula, inputs, rows, columns, out, out_stride);
}

}  // namespace trueshape::cpu
#endif
