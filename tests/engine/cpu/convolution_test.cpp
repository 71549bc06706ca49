// Every method of convolving, with windows and channels at the edges of its tiles.
#include "core/base/integers.h"
#include "support/tuned.h"

namespace trueshape::ops {
namespace {

TEST(TunedConv, SlidesEveryKindOfWindow) {
  const Window windows[] = {{},
                            {.same = true},
                            {.stride = 2, .same = true},
                            {.stride = 3},
                            {.dilation = 2, .same = true},
                            {.stride = 2, .pad_before = 4, .pad_after = 5}};
  for (const Window& window : windows) {
    for (const int64_t size : {1, 2, 5}) {
      expect_tuned({{2, 7, 9, 3}}, "Conv",
                   [&](Inputs in) { return normed(conv2d(in[0], size, 18, window)); });
    }
    expect_tuned({{2, 21, 4}}, "Conv",
                 [&](Inputs in) { return conv(in[0], weights(in[0], {3, 4, 5}), {window}); });
    expect_tuned({{2, 4, 5, 6, 2}}, "Conv", [&](Inputs in) {
      return conv(in[0], weights(in[0], {2, 3, 2, 2, 3}), {window, window, window});
    });
    expect_tuned({{1, 6, 5, 6}}, "Conv", [&](Inputs in) {
      return normed(conv(in[0], weights(in[0], {3, 3, 2, 15}), {window, window}, 3));
    });
  }
}

TEST(TunedConv, RunsAlongTheDepthForFewFilters) {
  for (const int64_t filters : {1, 2, 3, 4}) {
    for (const Window& window : {Window{.same = true}, Window{.dilation = 2, .same = true}}) {
      std::vector<Tensor> inputs = random_inputs({{2, 5, 7, 45}, {2, 5, 7, filters}});
      store(inputs[0], 0, kNaN);
      expect_tuned_on(inputs, "Conv", [&](Inputs in) {
        return swish(relu6(normed(conv2d(in[0], 3, filters, window) * 0.1) + in[1]));
      });
    }
    expect_tuned({{1, 3, 4, 96}}, "ConvTranspose", [&](Inputs in) {
      return conv_transpose(in[0], weights(in[0], {4, 4, filters, 96}),
                            Windows(2, {.stride = 2, .same = true}), {1, 6, 8, filters});
    });
    expect_tuned({{13, 203}}, "Dense",
                 [&](Inputs in) { return matmul(in[0], weights(in[0], {203, filters})); });
  }
}

TEST(TunedConv, SharesLargeWeightsAmongThreads) {
  expect_tuned({{1, 3, 3, 70}}, "Conv", [](Inputs in) { return relu(conv2d(in[0], 4, 130)); });
}

TEST(TunedConv, PacksWeightsThatChangeInEachRun) {
  expect_tuned({{2, 6, 7, 3}, {2, 3, 3, 20}, {20}}, "Conv", [](Inputs in) {
    return relu(conv(in[0], in[1], Windows(2, {.same = true})) * in[2] + in[2]);
  });
  expect_tuned({{2, 6, 7, 3}, {2, 3, 3, 1}}, "Depthwise",
               [](Inputs in) { return depthwise_conv(in[0], in[1], Windows(2)) + 1; });
}

TEST(TunedConv, TakesInPaddingJoiningAndGating) {
  expect_tuned({{2, 6, 7, 3}}, "Conv", [](Inputs in) {
    return conv2d(pad(in[0], {0, 0, 2, 0}, {0, 1, 1, 0}), 3, 4, {.stride = 2});
  });
  expect_tuned({{2, 6, 7, 3}}, "Pad Conv", [](Inputs in) {
    return conv2d(pad(in[0], {0, 1, 1, 0}, {0, 1, 1, 0}, scalar_like(in[0], 1)), 2, 4, {});
  });
  expect_tuned({{2, 6, 7, 3}, {2, 6, 7, 17}}, "Conv",
               [](Inputs in) { return conv2d(concat({in[0], in[1]}, -1), 2, 4); });
  expect_tuned({{2, 6, 7, 19}}, "Mean Conv Conv", [](Inputs in) {
    return conv2d(in[0] * sigmoid(conv2d(mean(in[0], {1, 2}, true), 1, 19)), 1, 5);
  });
}

TEST(TunedConv, FoldsOnlyWhatCommutesWithIt) {
  const std::vector<BuildOne> tails = {
      [](Inputs y) { return normed(relu(y[0])); },
      [](Inputs y) { return (y[0] + y[1]) * 3 - 1; },
      [](Inputs y) { return (2 - y[0]) / 4; },
      [](Inputs y) { return 2 / (abs(y[0]) + 1); },
      [](Inputs y) { return maximum(minimum(y[0], -1), 0.5); },
      [](Inputs y) { return y[0] * kInfinity; },
      [](Inputs y) { return prelu(y[0], weights(y[0], {1, 1, 5})) + y[1]; },
      [](Inputs y) { return y[0] * relu6(y[0] + 3) * 0.166626; },
      [](Inputs y) { return gelu(y[0], false); },
      [](Inputs y) { return gelu(y[0], true); }};
  for (const BuildOne& tail : tails) {
    expect_tuned({{2, 5, 5, 3}, {2, 5, 5, 5}}, "Conv( Elementwise)?",
                 [&](Inputs in) { return tail(Values{conv2d(in[0], 2, 5), in[1]}); });
  }
  // One number for each column of pixels, which only looks like one for each channel.
  expect_tuned({{2, 5, 5, 3}}, "Conv Elementwise",
               [](Inputs in) { return conv2d(in[0], 2, 5) * weights(in[0], {5, 1}); });
}

TEST(TunedWinograd, CoversPartialTilesAndChannels) {
  for (const Extents& image :
       {Extents{1, 16, 16, 32}, Extents{2, 13, 10, 25}, Extents{40, 2, 2, 40}}) {
    expect_tuned({image, image}, "WinogradConv", [](Inputs in) {
      return swish(relu6(normed(conv2d(in[0], 3, channels(in[0]))) + in[1]) - 1) + in[1];
    });
  }
  expect_tuned({{1, 11, 14, 9}, {1, 11, 14, 18}}, "WinogradConv",
               [](Inputs in) { return conv2d(concat({in[0], in[1]}, -1), 3, 70, {}); });
}

TEST(TunedWinograd, KeepsInfinityAndNaNWithinTheirWindows) {
  std::vector<Tensor> inputs = random_inputs({{1, 12, 12, 32}});
  store(inputs[0], 0, kNaN);
  store(inputs[0], (5 * 12 + 6) * 32, kInfinity);
  expect_tuned_on(inputs, "WinogradConv",
                  [](Inputs in) { return relu(normed(conv2d(in[0], 3, 16))); });
}

TEST(TunedDepthwise, SlidesEveryKindOfWindow) {
  const Window windows[] = {{},
                            {.same = true},
                            {.stride = 2, .same = true},
                            {.stride = 3, .same = true},
                            {.dilation = 2, .same = true},
                            {.pad_before = 9}};
  for (const Window& window : windows) {
    for (const int64_t size : {2, 3, 5, 7}) {
      expect_tuned({{2, 7, 17, 17}}, "Depthwise",
                   [&](Inputs in) { return relu6(normed(depthwise2d(in[0], size, window))); });
    }
    expect_tuned({{2, 19, 70}}, "Depthwise", [&](Inputs in) {
      return depthwise_conv(in[0], weights(in[0], {3, 70, 1}), {window});
    });
  }
  expect_tuned({{1, 8, 8, 3}}, "Broadcast Depthwise",
               [](Inputs in) { return depthwise2d(in[0], 3, {}, 4); });
  expect_tuned({{1, 8, 9, 16}}, "Depthwise",
               [](Inputs in) { return tanh(depthwise2d(in[0], 3) + in[0]); });
}

TEST(TunedBottleneck, RunsByLinesAndByChannels) {
  const Window windows[] = {
      {.same = true}, {.stride = 2, .same = true}, {.stride = 4}, {.dilation = 2, .pad_before = 6}};
  for (const Extents& image : {Extents{2, 41, 11, 3}, Extents{2, 5, 6, 20}}) {
    const int64_t wide = image[3] * 10;
    for (const Window& window : windows) {
      expect_tuned({image}, "Bottleneck", [&](Inputs in) {
        const Value expanded = relu6(normed(conv2d(in[0], 1, wide)));
        return normed(conv2d(swish(normed(depthwise2d(expanded, 3, window))), 1, 5));
      });
    }
    expect_tuned({image}, "DepthwiseConv",
                 [&](Inputs in) { return conv2d(depthwise2d(in[0], 3), 1, image[3]) + in[0]; });
  }
  expect_tuned({{1, 9, 8, 5}}, "Depthwise Bottleneck", [](Inputs in) {
    return conv2d(depthwise2d(relu(conv2d(depthwise2d(in[0], 3), 1, 40)), 3), 1, 7);
  });
  expect_tuned({{1, 50, 20, 3}}, "ConvDepthwise", [](Inputs in) {
    return depthwise2d(swish(conv2d(in[0], 3, 18, {.stride = 2, .same = true})), 5);
  });
}

TEST(TunedConvTranspose, CoversEveryPhase) {
  for (const Window& window :
       {Window{.same = true}, Window{.stride = 2}, Window{.stride = 2, .same = true},
        Window{.stride = 3, .same = true}, Window{.stride = 2, .dilation = 2},
        Window{.stride = 2, .dilation = 3, .pad_before = 2}}) {
    for (const int64_t size : {1, 2, 3, 4}) {
      Window sized = window;
      sized.size = size;
      const auto slid = [&](int64_t n) {
        return window.same ? ceil_div(n, window.stride)
                           : (n + window.pad_before - sized.reach()) / window.stride + 1;
      };
      expect_tuned({{2, slid(10), slid(11), 3}},
                   window.stride == 1 ? "Conv|Dense" : "ConvTranspose", [&](Inputs in) {
                     return swish(normed(conv_transpose(in[0], weights(in[0], {size, size, 17, 3}),
                                                        {window, window}, {2, 10, 11, 17})));
                   });
    }
  }
}

}  // namespace
}  // namespace trueshape::ops
