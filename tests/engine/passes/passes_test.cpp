// What the passes may and may not do to a graph.
#include "core/ops/control/control.h"
#include "support/tuned.h"

namespace trueshape::ops {
namespace {

TEST(Rewrites, LeaveAChannelsFirstModelItsFirstAndLastTranspose) {
  expect_tuned({{2, 3, 8, 9}}, "Transpose Conv Slice Mean Elementwise Conv Transpose",
               [](Inputs in) {
                 const auto layer = [](Value x, int64_t filters) {
                   return to_channels_first(conv2d(to_channels_last(x), 2, filters, {}));
                 };
                 const Value x = relu(layer(in[0], 5) + weights(in[0], {5, 1, 1}));
                 const Value part = narrow(x, 1, 1, 3);
                 const Value joined = concat({x, part - mean(part, {2, 3}, true)}, 1);
                 return layer(joined, 4);
               });
}

TEST(Rewrites, RoundHalvesAfterEachOp) {
  for (const auto& [dtype, last_place] :
       {std::pair(DType::kFloat16, 0x1p-10), std::pair(DType::kBFloat16, 0x1p-7)}) {
    expect_tuned_on(
        {random_tensor(dtype, {1, 6, 7, 5}, -2, 2, 0)}, "Cast Conv Cast.*",
        [](Inputs in) { return relu(normed(conv2d(in[0], 2, 9))); }, last_place);
  }
}

TEST(Subnormals, AreFlushedOnEveryThreadAndOnlyDuringARun) {
  const std::vector<Tensor> inputs = {random_tensor(DType::kFloat32, {1 << 17}, 1e-21, 1e-20, 0)};
  const Tensor squares =
      run_tuned(program_of(inputs, [](Inputs in) { return square(in[0]); }), inputs, 3)[0];
  EXPECT_THAT(std::vector(squares.values<float>().begin(), squares.values<float>().end()),
              testing::Each(0.0F));
  const float first = inputs[0].values<float>()[0];
  EXPECT_GT(first * first, 0);
}

TEST(Fusion, KeepsValuesThatOthersRead) {
  expect_tuned({{1, 5, 5, 3}}, "Conv Elementwise Concat", [](Inputs in) {
    const Value y = conv2d(in[0], 2, 4);
    return concat({y, relu(y)}, 0);
  });
  expect_tuned({{1, 5, 5, 3}, {}}, "Conv .*", [](Inputs in) {
    const Value y = conv2d(in[0], 2, 4);
    return if_else(
        less(in[1], 9), [&] { return Values{relu(y)}; }, [&] { return Values{zeros_like(y)}; })[0];
  });
}

TEST(Fusion, ServesSizesThatAreKnownOnlyWhenItRuns) {
  const BuildOne build = [](Inputs in) {
    const Value x = relu(conv2d(conv2d(in[0], 3, 32), 3, 16));
    const Value y = conv2d(depthwise2d(conv2d(x, 1, 70), 3), 1, 16) + x;
    return softmax(matmul(mean(y, {1, 2}), weights(y, {16, 3}, -1e-3, 1e-3)));
  };
  for (const Extents& image : {Extents{1, 1, 1, 2}, Extents{3, 9, 6, 2}}) {
    const std::vector<Tensor> inputs = random_inputs({image});
    EXPECT_LE(relative_error(run_tuned(program_of(inputs, build, true), inputs)[0],
                             run_reference(program_of(inputs, build), inputs)[0]),
              1e-5);
  }
}

}  // namespace
}  // namespace trueshape::ops
