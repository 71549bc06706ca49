// Sizes lie below, at and above the edges of the register tiles.
#include "core/ops/math/einsum.h"
#include "support/tuned.h"

namespace trueshape::ops {
namespace {

TEST(TunedDense, CoversEveryTileShape) {
  for (const int64_t rows : {1, 2, 3, 4, 5, 6, 7, 8, 9, 13}) {
    for (const int64_t columns : {1, 16, 17, 47, 64, 65}) {
      expect_tuned({{rows, 5}, {rows, columns}}, "Dense", [&](Inputs in) {
        return relu(normed(matmul(in[0], weights(in[0], {5, columns}))) + in[1]);
      });
    }
  }
}

TEST(TunedDense, AddsUpSeveralPassesBeforeItClamps) {
  for (const int64_t depth : {512, 513, 1100}) {
    expect_tuned({{2, 4, depth}, {2, 4, 19}}, "Elementwise Dense", [&](Inputs in) {
      const Value residual = abs(in[1]);  // which the layer may overwrite
      return relu6(normed(matmul(in[0], weights(in[0], {19, depth}), false, true)) + residual);
    });
  }
}

TEST(TunedDense, KeepsAnInputThatIsAlsoItsResidual) {
  expect_tuned({{9, 70}}, "Elementwise Dense", [](Inputs in) {
    const Value x = tanh(in[0]);
    return matmul(x, weights(x, {70, 70})) + x;
  });
}

TEST(TunedMatMul, TransposesAndBroadcasts) {
  for (const int64_t rows : {1, 15, 16, 33}) {
    for (const int64_t columns : {1, 32, 70}) {
      expect_tuned({{rows, 17}, {17, columns}}, "Dense",
                   [](Inputs in) { return swish(matmul(in[0], in[1])); });
      expect_tuned({{2, 1, 17, rows}, {3, columns, 17}}, "MatMul",
                   [](Inputs in) { return matmul(in[0], in[1], true, true); });
    }
  }
  expect_tuned({{2, 3, 0}, {2, 0, 4}}, "MatMul", [](Inputs in) { return matmul(in[0], in[1]); });
}

TEST(TunedAttention, ScalesMasksAndBroadcasts) {
  for (const Extents& size : {Extents{1, 1, 1, 1}, {50, 7, 16, 17}, {13, 530, 5, 32}}) {
    const auto [queries, keys, depth, width] = std::array{size[0], size[1], size[2], size[3]};
    expect_tuned({{2, 3, queries, depth}, {2, 1, keys, depth}, {3, keys, width}, {2, 1, 1, keys}},
                 "(Elementwise Cast Cast )?Attention", [](Inputs in) {
                   const Value scores = matmul(in[0], in[1], false, true) * 0.3;
                   return matmul(softmax(select(less(in[3], 1), scores, -1e9)), in[2]);
                 });
  }
}

TEST(TunedAttention, LeavesScoresThatAreReadElsewhere) {
  expect_tuned({{2, 5, 5}}, "MatMul Softmax MatMul Elementwise", [](Inputs in) {
    const Value weights = softmax(matmul(in[0], in[0], false, true));
    return matmul(weights, in[0]) * weights;
  });
}

TEST(TunedAttention, MovesNoHeads) {
  expect_tuned({{2, 19, 12}}, "Dense Dense Dense Attention Dense LayerNorm", [](Inputs in) {
    const Value x = in[0];
    const auto heads = [&](double size) {
      return einsum("abc,cde->abde", {x, weights(x, {12, 3, 5}, -size, size)}) + weights(x, {3, 5});
    };
    const Value query = heads(0.3) * 0.4;
    const Value attention = softmax(einsum("aecd,abcd->acbe", {heads(0.4), query}));
    const Value mixed = einsum("acbe,aecd->abcd", {attention, heads(0.5)});
    return normed(
        normalize(x + einsum("abcd,cde->abe", {mixed, weights(x, {3, 5, 12})}), {-1}, 1e-3).value);
  });
}

}  // namespace
}  // namespace trueshape::ops
