// The tuned backward passes. Sizes lie below, at and above the edges of the kernels' tiles and
// chunks.

#include "core/ops/control/state.h"
#include "core/ops/image/resize.h"
#include "core/ops/nn/normalize.h"
#include "core/ops/nn/pool.h"
#include "engine/passes/compile.h"
#include "engine/runtime/frame.h"
#include "support/backward.h"

namespace trueshape::ops {
namespace {

constexpr Window kSame = {.same = true};
constexpr Window kHalving = {.stride = 2, .same = true};

TEST(TunedTraining, ProductsOfEveryLayoutAndBlock) {
  for (const Extents& size :
       {Extents{7, 300, 80}, {131, 20, 1030}, {2100, 70, 19}, {67, 513, 33}}) {
    const auto [rows, depth, columns] = std::array{size[0], size[1], size[2]};
    expect_tuned_backward({{rows, depth}, {depth, columns}, {columns}}, ".*MatMul.*",
                          [](Inputs in) { return tanh(matmul(in[0], in[1]) * 0.02 + in[2]); });
  }
}

TEST(TunedTraining, PointwiseConvolutionsAreProducts) {
  expect_tuned_backward({{2, 5, 3, 9}, {1, 1, 9, 17}}, "Dense .*Dense MatMul.*",
                        [](Inputs in) { return conv(in[0], in[1], Windows(2)); });
}

TEST(TunedTraining, FilterGradientOfAnyWindow) {
  for (const Window& window :
       {kSame, kHalving, Window{.dilation = 2}, Window{.stride = 3, .pad_after = 4}}) {
    const auto build = [&](Inputs in) {
      return conv(in[0], in[1], Windows(in[0].rank() - 2, window));
    };
    expect_tuned_backward({{3, 21, 19, 3}, {3, 2, 3, 17}}, ".* FilterGradient.*", build);
    expect_tuned_backward({{2, 700, 2}, {5, 2, 3}}, ".* FilterGradient.*", build);
    expect_tuned_backward({{1, 5, 6, 5, 2}, {2, 3, 1, 2, 9}}, ".* FilterGradient.*", build);
  }
}

TEST(TunedTraining, ConvolutionsInGroups) {
  for (const Window& window : {kSame, kHalving}) {
    expect_tuned_backward({{2, 7, 6, 6}, {3, 3, 2, 15}}, ".* FilterGradient.*",
                          [&](Inputs in) { return conv(in[0], in[1], {window, window}, 3); });
  }
}

TEST(TunedTraining, WinogradInBothBackwardPasses) {
  const auto build = [](Inputs in) { return conv(in[0], in[1], {kSame, kSame}); };
  expect_tuned_backward({{2, 46, 47, 17}, {3, 3, 17, 16}},
                        "WinogradConv .*WinogradConv FilterGradient.*", build);
  expect_tuned_backward({{1, 15, 14, 65}, {3, 3, 65, 67}}, ".* FilterGradient.*", build);
}

TEST(TunedTraining, Depthwise) {
  for (const Window& window : {kSame, kHalving, Window{.dilation = 2}}) {
    for (const Extents& kernel : {Extents{3, 3, 33, 1}, {5, 4, 7, 1}, {2, 2, 9, 2}}) {
      expect_tuned_backward(
          {{2, 11, 12, kernel[2]}, kernel}, ".*DepthwiseFilterGradient.*",
          [&](Inputs in) { return depthwise_conv(in[0], in[1], {window, window}); });
    }
  }
}

TEST(TunedTraining, PaddingIsFoldedBothWays) {
  expect_tuned_backward({{2, 8, 8, 9}, {3, 3, 9, 1}},
                        "Depthwise Elementwise DepthwiseFilterGradient DepthwiseTranspose",
                        [](Inputs in) {
                          return depthwise_conv(pad(in[0], {0, 0, 1, 0}, {0, 1, 1, 0}), in[1],
                                                Windows(2, {.stride = 2}));
                        });
}

TEST(TunedTraining, BatchNormTakesItsScaleOffsetAndClamp) {
  for (const Extents& shape : {Extents{2, 9, 11, 35}, {1, 3, 1, 3}, {7, 16}}) {
    for (const auto activation : {relu, relu6}) {
      expect_tuned_backward(
          {shape, {shape.back()}, {shape.back()}},
          "BatchMoments BatchNorm Elementwise BatchNormSums (Slice )*BatchNormGradient",
          [&](Inputs in) {
            return activation(
                normalize(in[0], axis_range(0, in[0].rank() - 1), 1e-3).value * in[1] + in[2]);
          });
    }
  }
}

TEST(TunedTraining, BatchNormBeforeAnythingElse) {
  expect_tuned_backward({{40, 5, 9}, {9}}, ".*BatchNormGradient.*", [](Inputs in) {
    const Normalized x = normalize(in[0] + 30, {0, 1}, 1e-3);
    return swish(x.value + in[1]) * x.variance + x.mean * 0.01;
  });
}

// The first norm's sums come before the product that it finds its gradient in.
TEST(TunedTraining, BatchNormAfterBatchNorm) {
  expect_tuned_backward(
      {{7, 5}, {5}, {5}}, ".*BatchNormGradient.*BatchNormGradient.*", [](Inputs in) {
        const auto norm = [&](Value x) { return normalize(x, {0}, 0.5).value * in[1] + in[2]; };
        return norm(norm(in[0]));
      });
}

TEST(TunedTraining, OtherNormalizations) {
  for (const int64_t length : {3, 16, 37}) {
    expect_tuned_backward({{2, 5, length}, {length}}, "LayerNorm .*LayerNormGradient.*",
                          [](Inputs in) { return normalize(in[0], {-1}, 1e-3).value * in[1]; });
  }
  expect_tuned_backward({{2, 5, 3, 4}}, ".*",
                        [](Inputs in) { return normalize(in[0], {1, 3}, 1e-3).value; });
}

TEST(TunedTraining, ActivationsStoreNothingOfTheirInsides) {
  expect_tuned_backward({{5, 37}}, "Elementwise Elementwise( Elementwise)?",
                        [](Inputs in) { return gelu(in[0], false); });
  expect_tuned_backward({{5, 37}}, "Elementwise Elementwise",
                        [](Inputs in) { return swish(in[0]); });
}

TEST(TunedTraining, PoolsAndResizes) {
  for (const Pool::Function function : {Pool::Function::kMax, Pool::Function::kAverage}) {
    for (const Extents& shape : {Extents{2, 7, 8, 17}, {1, 6, 131}, {1, 3, 4, 5, 2}}) {
      // Rounding makes ties.
      expect_tuned_backward({shape}, ".*PoolGradient.*", [&](Inputs in) {
        const Value x = in[0] - stop_gradient(in[0]) + round(in[0]);
        return pool(function, x, Windows(x.rank() - 2, {.size = 3, .stride = 2, .same = true}));
      });
    }
  }
  for (const char* method : {"nearest", "bilinear", "bicubic"}) {
    expect_tuned_backward({{2, 9, 4, 17}}, "Resize .*ResizeGradient.*", [&](Inputs in) {
      return resize(in[0], 3, 11, *resampling_named(method));
    });
  }
}

TEST(TunedTraining, RandomNumbersAreUniformAndFresh) {
  constexpr int64_t kCount = 20'001;
  const std::vector<Tensor> inputs = random_inputs({{1}});
  const std::vector<Tensor> draws =
      run_tuned(make_program(inputs,
                             [](Inputs in) {
                               const auto draw = [&] {
                                 return random(in[0].graph(), Random::Distribution::kUniform,
                                               DType::kFloat32, {kCount});
                               };
                               return Values{draw(), draw()};
                             }),
                inputs);
  const std::span<const float> a = draws[0].values<float>();
  const std::span<const float> b = draws[1].values<float>();
  // Neighbours, and the same place of two draws, must fill a grid evenly.
  std::array<int, 64> cells = {};
  for (int64_t i = 1; i < kCount; ++i) {
    ASSERT_TRUE(a[i] >= 0 && a[i] < 1);
    ++cells[static_cast<int>(a[i] * 4) * 16 + static_cast<int>(a[i - 1] * 4) * 4 +
            static_cast<int>(b[i] * 4)];
  }
  const double expected = kCount / 64.0;
  for (const int count : cells) EXPECT_NEAR(count, expected, 5 * std::sqrt(expected));
}

// A variable of 0, 1, 2 that each run adds its input to.
class TunedUpdate : public testing::Test {
 protected:
  void compile_with(const std::function<Value(Value old, VariableId id)>& result) {
    plan_.emplace(compile(make_program(inputs_,
                                       [&](Inputs in) {
                                         const VariableId id = in[0].graph().add_variable(
                                             {.key = "w",
                                              .initial = StoredTensor(floats({0, 1, 2})),
                                              .changes = true});
                                         const Value old = read_variable(in[0].graph(), id);
                                         write_variable(id, old + in[0]);
                                         return Values{result(old, id)};
                                       }),
                          threads_));
    frame_.emplace(*plan_, state_, threads_);
  }

  static Tensor floats(const std::vector<double>& values) {
    return make_floats(DType::kFloat32, {3}, values);
  }
  std::vector<double> run() { return load_all<double>(frame_->run(inputs_)[0]); }

  std::vector<Tensor> inputs_ = {floats({10, 10, 10})};
  ThreadPool threads_{1};
  State state_;
  std::optional<Plan> plan_;
  std::optional<Frame> frame_;
};

TEST_F(TunedUpdate, OverwritesTheVariable) {
  compile_with([](Value old, VariableId id) { return read_variable(old.graph(), id); });
  EXPECT_EQ(plan_->steps[1].op->name(), "Update");
  const void* memory = state_.variables["w"].data();
  run();
  EXPECT_THAT(run(), testing::ElementsAre(20, 21, 22));
  EXPECT_EQ(state_.variables["w"].data(), memory);
}

TEST_F(TunedUpdate, SparesAValueThatIsStillNeeded) {
  compile_with([](Value old, VariableId) { return -old; });
  run();
  const Tensor kept = state_.variables["w"];
  EXPECT_THAT(run(), testing::ElementsAre(-10, -11, -12));
  EXPECT_THAT(load_all<double>(kept), testing::ElementsAre(10, 11, 12));
  EXPECT_THAT(load_all<double>(state_.variables["w"]), testing::ElementsAre(20, 21, 22));
}

}  // namespace
}  // namespace trueshape::ops
