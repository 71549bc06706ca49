#include "engine/passes/random_models/blocks.h"

#include <algorithm>

#include "core/base/integers.h"
#include "engine/passes/random_models/layers.h"

namespace trueshape::random_models {
namespace {

using Block = Flow (*)(Draft&, const Flow&);

// Of a sample. Past this, layers only shrink it or keep its size.
constexpr int64_t kMostElements = 60;

Flow pointwise(Draft& draft, const Flow& x, int64_t filters, const std::string& activation) {
  return x.rank() == 1 ? dense(draft, x, filters, activation)
                       : convolution(draft, x, {.filters = filters, .activation = activation});
}

// What usually follows a convolution or a dense layer.
Flow norm_and_activation(Draft& draft, Flow x) {
  if (!draft.dice.one_in(3)) x = batch_norm(draft, x);
  return draft.dice.one_in(3) ? x : activation(draft, x);
}

// --- For any rank. ---

Flow any_dense(Draft& draft, const Flow& x) {
  const int64_t units = random_width(draft.dice);
  return dense(draft, x, units, random_activation(draft.dice));
}

Flow shared_layer(Draft& draft, const Flow& x) {
  const std::optional<Flow> y = draft.share_layer(x);
  return y ? *y : batch_norm(draft, x);
}

Flow keeping_shape(Draft& draft, const Flow& x) {
  if (draft.dice.one_in(3)) {
    return pointwise(draft, x, channels_of(draft, x), random_activation(draft.dice));
  }
  return draft.dice.among<Block>({activation, batch_norm, batch_norm, other_norm, noise})(draft, x);
}

Flow merge(Draft& draft, std::vector<Flow> parts) {
  if (draft.dice.one_in(2)) std::ranges::reverse(parts);
  const char* kind = draft.dice.one_in(2) ? "Add"
                     : parts.size() == 2 && draft.dice.one_in(5)
                         ? "Subtract"
                         : draft.dice.among({"Average", "Maximum", "Minimum", "Multiply"});
  return draft.add({kind}, parts);
}

// That may be `x` itself.
Flow merge_with_earlier(Draft& draft, const Flow& x) {
  std::vector<Flow> alike = draft.flows();
  std::erase_if(alike, [&](const Flow& other) { return other.shape != x.shape; });
  return merge(draft, {x, draft.dice.among(alike)});
}

std::vector<Flow> branches(Draft& draft, const Flow& x) {
  std::vector<Flow> ends(draft.dice.one_in(4) ? 3 : 2, x);
  for (Flow& end : ends) {
    for (int64_t left = draft.dice.between(0, 2); left > 0; --left) end = keeping_shape(draft, end);
  }
  return ends;
}

Flow merged_branches(Draft& draft, const Flow& x) { return merge(draft, branches(draft, x)); }

Flow joined_branches(Draft& draft, const Flow& x) {
  const std::vector<Flow> parts = branches(draft, x);
  const int64_t axis = draft.dice.one_in(4)      ? draft.dice.between(1, x.rank())
                       : draft.is_channels_first ? 1
                                                 : x.rank();
  Extents shape = x.shape;
  shape[axis - 1] *= std::ssize(parts);
  Flow joined = draft.add({"Concatenate", {{"axis", axis}}, shape}, parts);
  if (x.rank() == 1 || draft.dice.one_in(2)) return joined;
  return convolution(draft, joined, Convolution::random(draft, joined));
}

// --- For spatial axes. ---

Flow any_convolution(Draft& draft, const Flow& x) {
  Convolution settings = Convolution::random(draft, x);
  switch (draft.dice.between(0, 5)) {
    case 0:
      return separable(draft, x, settings);
    case 1:
    case 2:
      return depthwise(draft, x, settings, draft.dice.one_in(3) ? 2 : 1);
    default:
      if (x.rank() == 2 && draft.dice.one_in(4)) settings.padding = "causal";
      return convolution(draft, x, settings);
  }
}

Flow convolution_block(Draft& draft, const Flow& x) {
  Convolution settings = Convolution::random(draft, x);
  settings.activation = "linear";
  return norm_and_activation(draft, convolution(draft, x, settings));
}

Flow any_pooling(Draft& draft, const Flow& x) {
  if (draft.dice.one_in(4)) return global_pooling(draft, x, draft.dice.one_in(2));
  const Convolution window = Convolution::random(draft, x);
  return pooling(draft, x, window, draft.dice.one_in(2));
}

Flow padded_convolution(Draft& draft, const Flow& x) {
  return any_convolution(draft, zero_padding(draft, x));
}

// As at the start of a ResNet. Without the ReLU, the zeros may be the maximum.
Flow padded_pooling(Draft& draft, const Flow& x) {
  const Flow y = zero_padding(draft, draft.dice.one_in(4) ? x : draft.add({"ReLU"}, {x}));
  const int64_t size = std::min<int64_t>(std::ranges::min(sides_of(draft, y)), 3);
  return pooling(draft, y, {.size = size, .stride = 2, .padding = "valid"}, true);
}

// These two start with weights, so that training needs the gradient of what follows.
Flow grouped_convolution(Draft& draft, const Flow& x) {
  const Flow y = pointwise(draft, x, 4, "linear");
  Convolution settings = Convolution::random(draft, y);
  settings.filters = draft.dice.among({2, 6});
  settings.is_grouped = true;
  if (settings.dilation == 1) settings.stride = draft.dice.among({1, 2, 2});
  return convolution(draft, y, settings);
}

Flow resized(Draft& draft, const Flow& x) {
  return up_sampling(draft, pointwise(draft, x, draft.dice.between(1, 2), "linear"));
}

Flow transposed_block(Draft& draft, const Flow& x) {
  return norm_and_activation(draft, transposed(draft, x, Convolution::random(draft, x)));
}

Flow squeeze_and_excite(Draft& draft, const Flow& x) {
  const int64_t channels = channels_of(draft, x);
  const Flow gate = pointwise(draft, global_pooling(draft, x, true), channels,
                              draft.dice.among({"sigmoid", "hard_sigmoid"}));
  const Flow gated = draft.add({"Multiply"}, {x, gate});
  return draft.dice.one_in(4) ? gated
                              : convolution(draft, gated, Convolution::random(draft, gated));
}

Flow inverted_bottleneck(Draft& draft, const Flow& x) {
  Flow y = norm_and_activation(draft, pointwise(draft, x, draft.dice.between(2, 5), "linear"));
  y = depthwise(draft, y, {.size = x.rank() == 4 ? 2 : 3, .stride = draft.dice.one_in(3) ? 2 : 1});
  y = pointwise(draft, norm_and_activation(draft, y), channels_of(draft, x), "linear");
  return y.shape == x.shape ? merge(draft, {x, y}) : y;
}

// --- For sequences. ---

Flow any_attention(Draft& draft, const Flow& x) {
  std::vector<Flow> sequences = draft.flows();
  std::erase_if(sequences, [](const Flow& other) { return other.rank() != 2; });
  return attention(draft, x, draft.dice.one_in(2) ? x : draft.dice.among(sequences));
}

// Steps that the ReLU has made all zeros are skipped.
Flow masked_recurrent(Draft& draft, const Flow& x) {
  return recurrent(draft, draft.add({"Masking"}, {draft.add({"ReLU"}, {x})}));
}

std::vector<Block> blocks_for(const Draft& draft, const Flow& x) {
  const bool is_small = element_count(x.shape) <= kMostElements;
  std::vector<Block> blocks = {activation, batch_norm, batch_norm,      other_norm,
                               noise,      rescaling,  merged_branches, merge_with_earlier,
                               reshaping,  any_dense,  shared_layer};
  const auto add = [&](bool condition, std::initializer_list<Block> more) {
    if (condition) blocks.insert(blocks.end(), more);
  };
  add(is_small, {joined_branches});
  add(x.rank() == 1, {any_dense, any_dense});
  add(x.rank() == 2 && x.shape[0] <= 8, {recurrent, recurrent, masked_recurrent, any_attention,
                                         any_attention, any_attention, any_attention});
  add(x.rank() == 3 && is_small && draft.compute_dtype == DType::kFloat32, {convolutional_lstm});
  // A mask is for the first axis, which a layer with its channels first would take for those.
  if (x.rank() == 1 || (x.may_have_mask && draft.is_channels_first)) return blocks;
  add(true, {any_convolution, any_pooling, cropping});
  add(x.rank() == 3, {any_convolution, any_convolution, convolution_block, inverted_bottleneck});
  add(!x.may_have_mask, {squeeze_and_excite});
  add(is_small, {convolution_block, inverted_bottleneck, grouped_convolution, padded_convolution,
                 padded_pooling, transposed_block, resized});
  add(is_small && x.rank() == 3, {resized});
  return blocks;
}

}  // namespace

Flow grow(Draft& draft, Flow x, int64_t count) {
  for (Block block = nullptr; count > 0; --count) {
    const std::vector<Block> blocks = blocks_for(draft, x);
    const bool repeats = std::ranges::count(blocks, block) > 0 && draft.dice.one_in(4);
    if (!repeats) block = draft.dice.among(blocks);
    x = block(draft, x);
  }
  return x;
}

Flow residual_convolutions(Draft& draft, const Flow& x) {
  const int64_t channels = channels_of(draft, x);
  Flow y = norm_and_activation(draft, convolution(draft, x, {.filters = 2 * channels, .size = 3}));
  if (draft.dice.one_in(2)) return y;
  return merge(draft, {x, convolution(draft, y, {.filters = channels, .size = 3})});
}

}  // namespace trueshape::random_models
