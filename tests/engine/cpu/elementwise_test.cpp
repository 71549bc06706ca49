// The kernels whose speed is bound by memory: formulas, reductions and copies.
#include "core/ops/image/resize.h"
#include "core/ops/nn/pool.h"
#include "engine/cpu/simd_target.h"
#include "support/tuned.h"

namespace trueshape::ops {
namespace {

TEST(TunedElementwise, MatchesEachFunctionOverItsWholeRange) {
  std::vector<double> values = {0,   -0.0, kInfinity,  -kInfinity, kNaN, 0.5,
                                1.5, -2.5, 0.49999997, 88.5,       1e30, -1e30};
  for (int i = 0; i < 160; ++i)
    values.insert(values.end(), {1e-9 * std::pow(1.17, i), -1e-9 * std::pow(1.17, i)});
  const std::vector<Tensor> inputs = {make_floats(DType::kFloat32, {std::ssize(values)}, values)};
  using enum Unary::Function;
  for (const Unary::Function function :
       {kNeg, kAbs, kFloor, kCeil, kRound, kSqrt, kRsqrt, kExp, kLog, kTanh, kErf, kErfc, kSigmoid,
        kSoftplus, kRelu, kRelu6, kElu}) {
    const BuildOne build = [&](Inputs in) { return unary(function, in[0]); };
    const Tensor expected = run_reference(program_of(inputs, build), inputs)[0];
    for (const cpu::SimdTarget target : cpu::supported_simd_targets()) {
      const cpu::ScopedSimdTarget chosen(target);
      ASSERT_EQ(steps_of(inputs, build), "Elementwise");
      const Tensor actual = run_tuned(program_of(inputs, build), inputs)[0];
      for (int64_t i = 0; i < expected.size(); ++i) {
        // Each element by its own size. In erfc's tail, the rounding of x * x is magnified.
        const float want = expected.values<float>()[i];
        const float relative = function == kErfc ? 5e-6F : 1e-6F;
        EXPECT_THAT(actual.values<float>()[i],
                    testing::NanSensitiveFloatNear(
                        want, std::isfinite(want) ? relative * std::abs(want) + 2e-38F : 0))
            << Unary(function).name() << " of " << values[i] << " on " << name_of(target);
      }
    }
  }
}

TEST(TunedElementwise, SwishHoldsBeyondTheRangeOfItsExponential) {
  for (const double x :
       {-kInfinity, -1e30, -200.0, -20.0, 0.0, 87.0, 200.0, 1e30, kInfinity, kNaN, -kNaN}) {
    expect_tuned_on({make_floats(DType::kFloat32, {1}, {x})}, "Elementwise",
                    [](Inputs in) { return swish(in[0]); });
  }
}

TEST(TunedElementwise, KeepsNaNAndInfinityThroughPairs) {
  const Tensor column =
      make_floats(DType::kFloat32, {6, 1}, {0, 1, -4, kInfinity, -kInfinity, kNaN});
  const std::vector<BuildOne> builds = {
      [](Inputs in) { return maximum(in[0], in[1]); },
      [](Inputs in) { return minimum(in[0], in[1]); },
      [](Inputs in) { return prelu(in[0], in[1]); },
      [](Inputs in) { return in[0] / in[1]; },
      [](Inputs in) { return swish(in[0] - in[1]); },
      [](Inputs in) { return select(less(in[0], in[1]), in[0], in[1]); },
      [](Inputs in) {
        return cast(logical_or(not_equal(in[0], in[1]), less(in[1], in[0])), DType::kFloat32);
      },
      [](Inputs in) {
        return logical_not(logical_and(less_equal(in[0], in[1]), equal(in[0], in[1])));
      }};
  for (const BuildOne& build : builds)
    expect_tuned_on({column, column.reshaped({6})}, "Elementwise( Cast)?", build);
}

TEST(TunedElementwise, BroadcastsAndReadsSlicesInPlace) {
  const BuildOne mix = [](Inputs in) {
    return pow(in[0] * in[1] + in[2], scalar_like(in[0], 3)) - in[0];
  };
  expect_tuned({{3, 70, 67, 3}, {3}, {}}, "Elementwise", mix);
  expect_tuned({{2, 3, 33}, {2, 1, 33}, {3, 1}}, "Elementwise", mix);
  expect_tuned({{40001}, {40001}, {1}}, "Elementwise", mix);
  expect_tuned({{2, 5, 1}, {1, 17}, {2, 1, 1}}, "Elementwise", mix);
  expect_tuned({{3, 60}}, "Elementwise", [](Inputs in) {
    const Values gates = split_evenly(in[0], -1, 3);
    return sigmoid(gates[0]) * tanh(gates[2]) + gates[1];
  });
  expect_tuned({{5, 9}}, "(Elementwise ?){2,4}", [](Inputs in) {
    Value x = in[0];
    for (int i = 0; i < 12; ++i) x = tanh(x + weights(x, {9}, -1, i));
    return x;
  });
}

TEST(TunedReductions, FoldAnyAxes) {
  using enum Reduce::Function;
  std::vector<Tensor> inputs = random_inputs({{3, 530, 17}});
  store(inputs[0], 1000, kNaN);
  for (const Reduce::Function function : {kSum, kMean, kMax, kMin}) {
    for (const Axes& axes : {Axes{0}, Axes{1}, Axes{2}, Axes{1, 2}, Axes{0, 2}}) {
      expect_tuned_on(inputs, "((Sum|Mean|ReduceMax|ReduceMin) ?){1,2}",
                      [&](Inputs in) { return reduce(function, in[0], axes); });
    }
    expect_tuned({{3, 0}}, "Sum|Mean|ReduceMax|ReduceMin",
                 [&](Inputs in) { return reduce(function, in[0], {1}); });
  }
}

TEST(TunedReductions, NormalizeRowsOfAnyLength) {
  for (const int64_t length : {1, 3, 8, 15, 16, 17, 100}) {
    std::vector<Tensor> inputs = random_inputs({{147, length}});
    expect_tuned_on(inputs, "LayerNorm",
                    [](Inputs in) { return normed(normalize(in[0], {1}, 1e-3).value); });
    store(inputs[0], 0, kNaN);
    store(inputs[0], 2 * length, -kInfinity);
    store(inputs[0], 4 * length, kInfinity);
    expect_tuned_on(inputs, "Softmax", [](Inputs in) { return softmax(in[0]); });
    expect_tuned_on(inputs, "LogSoftmax", [](Inputs in) { return log_softmax(in[0]); });
  }
  expect_tuned({{2, 5, 3, 4}}, "((Mean|Elementwise) ?)+",
               [](Inputs in) { return normalize(in[0], {1, 3}, 1e-3).value; });
}

TEST(TunedPool, LeavesThePaddingOut) {
  for (const Pool::Function function : {Pool::Function::kMax, Pool::Function::kAverage}) {
    for (const Window& window : {Window{2, 2}, Window{3, 2, 1, true}, Window{2, 1, 3, true}}) {
      for (const Extents& image :
           {Extents{2, 9, 17}, Extents{2, 7, 8, 3}, Extents{2, 4, 5, 6, 16}}) {
        expect_tuned({image}, "MaxPool|AveragePool", [&](Inputs in) {
          return pool(function, in[0], Windows(image.size() - 2, window));
        });
      }
    }
  }
  const auto padded_max = [](Value x) {
    return pool(Pool::Function::kMax, pad(x, {0, 1, 1, 0}, {0, 1, 1, 0}), Windows(2, {3, 2}));
  };
  expect_tuned({{1, 8, 7, 5}}, "Elementwise MaxPool",
               [&](Inputs in) { return padded_max(relu(in[0])); });
  expect_tuned({{1, 8, 7, 5}}, "Pad MaxPool", [&](Inputs in) { return padded_max(in[0]); });
}

TEST(TunedMovement, CopiesAnyLayout) {
  const std::vector<std::pair<std::string, BuildOne>> moves = {
      {"Transpose", [](Inputs in) { return transpose(in[0], {0, 2, 1}); }},
      {"Transpose", [](Inputs in) { return transpose(in[0], {2, 1, 0}); }},
      {"Transpose", [](Inputs in) { return transpose(in[0], {1, 0, 2}); }},
      {"Slice", [](Inputs in) { return reverse(in[0], 2); }},
      {"Slice", [](Inputs in) { return slice(in[0], 1, {1, {}, 3}); }},
      {"Slice Broadcast",
       [](Inputs in) { return broadcast_to(narrow(in[0], 2, 1, 1), in[0].shape()); }},
      {"Slice Concat", [](Inputs in) { return concat({in[0], narrow(in[0], 2, 1, 1), in[0]}, 2); }},
      {"Concat", [](Inputs in) { return stack({in[0], in[0]}, -1); }},
      {"Pad", [](Inputs in) { return pad(in[0], {1, 0, 2}, {0, 3, 1}, scalar_like(in[0], -7)); }}};
  for (const DType dtype : {DType::kFloat32, DType::kInt32}) {
    for (const auto& [steps, build] : moves)
      expect_tuned_on({random_tensor(dtype, {3, 33, 18}, -1e7, 1e7, 0)}, steps, build, 0);
  }
}

TEST(TunedResize, BlendsTheSameTaps) {
  for (const char* method : {"nearest", "bilinear", "bicubic"}) {
    expect_tuned({{2, 5, 9, 19}}, "Resize",
                 [&](Inputs in) { return resize(in[0], 11, 4, *resampling_named(method)); });
    for (const int64_t channels : {1, 3}) {
      expect_tuned({{2, 5, 9, channels}}, "Resize",
                   [&](Inputs in) { return resize(in[0], 3, 21, *resampling_named(method)); });
    }
  }
}

}  // namespace
}  // namespace trueshape::ops
