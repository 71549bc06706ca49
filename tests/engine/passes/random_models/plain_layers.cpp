#include <numeric>

#include "core/base/fail.h"
#include "core/base/integers.h"
#include "engine/passes/random_models/layers.h"

namespace trueshape::random_models {
namespace {

void add_gamma_and_beta(Dice& dice, LayerSpec& layer, const Extents& extents) {
  for (const auto& [setting, weight] : {std::pair("scale", "gamma"), {"center", "beta"}}) {
    const bool is_present = !dice.one_in(4);
    layer.config.emplace_back(setting, is_present);
    if (is_present) layer.weights.emplace_back(weight, extents);
  }
}

Flow layer_norm(Draft& draft, const Flow& x) {
  const int64_t first = draft.dice.one_in(4) ? draft.dice.between(1, x.rank()) : x.rank();
  const int64_t last = draft.dice.one_in(2) ? first : x.rank();
  Extents axes;
  for (int64_t axis = first; axis <= last; ++axis) axes.push_back(axis);
  LayerSpec layer{"LayerNormalization", {{"axis", to_json(axes)}, {"epsilon", 0.05}}};
  add_gamma_and_beta(draft.dice, layer, {x.shape.begin() + first - 1, x.shape.begin() + last});
  return draft.add(std::move(layer), {x});
}

Flow group_norm(Draft& draft, const Flow& x) {
  const int64_t channels = channels_of(draft, x);
  const auto groups = draft.dice.among<int64_t>({1, channels, channels % 2 == 0 ? 2 : 1});
  LayerSpec layer{"GroupNormalization",
                  {{"groups", groups}, {"axis", channel_axis(draft)}, {"epsilon", 0.05}}};
  add_gamma_and_beta(draft.dice, layer, {channels});
  return draft.add(std::move(layer), {x});
}

Flow prelu(Draft& draft, const Flow& x) {
  Extents shared;
  Extents alpha = x.shape;
  for (int axis = 1; axis <= x.rank(); ++axis) {
    if (draft.dice.one_in(2)) continue;
    shared.push_back(axis);
    alpha[axis - 1] = 1;
  }
  return draft.add({.class_name = "PReLU",
                    .config = {{"shared_axes", shared.empty() ? Json() : to_json(shared)}},
                    .weights = {{"alpha", alpha}}},
                   {x});
}

}  // namespace

int64_t random_width(Dice& dice) { return dice.one_in(20) ? 17 : dice.between(1, 5); }

std::string random_activation(Dice& dice) {
  if (dice.one_in(2)) return dice.among({"linear", "relu", "relu", "relu6"});
  return dice.among({"elu", "gelu", "hard_sigmoid", "leaky_relu", "log_softmax", "mish", "selu",
                     "sigmoid", "softmax", "softplus", "softsign", "swish", "tanh"});
}

Flow dense(Draft& draft, const Flow& x, int64_t units, std::string_view activation) {
  Dice& dice = draft.dice;
  const bool has_bias = !dice.one_in(4);
  LayerSpec layer{"Dense",
                  {{"units", units}, {"activation", activation}, {"use_bias", has_bias}},
                  x.shape,
                  {{"kernel", {x.shape.back(), units}}}};
  layer.output->back() = units;
  if (has_bias) layer.weights.push_back({"bias", {units}});
  if (dice.one_in(8)) {
    const char* setting = dice.among({"kernel_regularizer", "activity_regularizer"});
    layer.config.emplace_back(setting, instance("L1L2", {{"l1", 0.02}, {"l2", 0.05}}));
  }
  if (dice.one_in(12)) {
    layer.config.emplace_back("kernel_constraint",
                              instance(dice.among({"MaxNorm", "NonNeg", "UnitNorm"}), {}));
  }
  return draft.add(std::move(layer), {x});
}

Flow activation(Draft& draft, const Flow& x) {
  Dice& dice = draft.dice;
  switch (dice.between(0, 9)) {
    case 0:
      return draft.add({"ReLU",
                        {{"max_value", dice.among<Json>({nullptr, 6, 0.7})},
                         {"negative_slope", dice.among({0.0, 0.0, 0.1})},
                         {"threshold", dice.among({0.0, 0.0, 0.2})}}},
                       {x});
    case 1:
      return draft.add({dice.among({"ELU", "LeakyReLU"})}, {x});
    case 2:
      return prelu(draft, x);
    case 3:
      if (x.may_have_mask) break;
      return draft.add({"Softmax", {{"axis", dice.between(1, x.rank())}}}, {x});
    case 4: {
      if (!draft.is_keras3()) break;
      const char* name = dice.among({"hard_swish", "hard_tanh", "log_sigmoid", "soft_shrink",
                                     "sparse_plus", "squareplus", "tanh_shrink"});
      return draft.add({"Activation", {{"activation", name}}}, {x});
    }
    default:
      break;
  }
  return draft.add({"Activation", {{"activation", random_activation(dice)}}}, {x});
}

// Its epsilon, like that of the other norms, keeps a channel with next to no spread from making
// much of rounding errors.
Flow batch_norm(Draft& draft, const Flow& x) {
  const int64_t channels = channels_of(draft, x);
  LayerSpec layer{"BatchNormalization",
                  {{"axis", channel_axis(draft)}, {"momentum", 0.6}, {"epsilon", 0.05}}};
  add_gamma_and_beta(draft.dice, layer, {channels});
  layer.weights.push_back({"moving_mean", {channels}});
  layer.weights.push_back({"moving_variance", {channels}});
  return draft.add(std::move(layer), {x});
}

Flow other_norm(Draft& draft, const Flow& x) {
  const int64_t kind = draft.dice.between(0, 5);
  if (kind == 0) return draft.add({"UnitNormalization"}, {x});
  if (kind == 1 && draft.is_keras3()) {
    return draft.add({.class_name = "RMSNormalization",
                      .config = {{"epsilon", 0.05}},
                      .weights = {{"scale", {x.shape.back()}}}},
                     {x});
  }
  return kind == 2 && !x.may_have_mask ? group_norm(draft, x) : layer_norm(draft, x);
}

Flow noise(Draft& draft, const Flow& x) {
  Dice& dice = draft.dice;
  const int64_t kind = dice.between(0, 5);
  if (kind == 0) return draft.add({"GaussianNoise", {{"stddev", 0.3}}}, {x});
  std::string name = kind == 1 ? dice.among({"AlphaDropout", "GaussianDropout"}) : "Dropout";
  if (kind == 2 && x.rank() > 1) name = fmt::format("SpatialDropout{}D", x.rank() - 1);
  return draft.add({name, {{"rate", dice.among({0.0, 0.3, 0.3})}}}, {x});
}

Flow rescaling(Draft& draft, const Flow& x) {
  Dice& dice = draft.dice;
  if (dice.one_in(2)) {
    return draft.add(
        {"Rescaling", {{"scale", dice.among({-0.5, 1.5, 4.0})}, {"offset", dice.among({0, 1})}}},
        {x});
  }
  if (dice.one_in(2)) {
    return draft.add({.class_name = "LayerScale",
                      .config = {{"projection_dim", x.shape.back()}},
                      .weights = {{"gamma", {x.shape.back()}}}},
                     {x});
  }
  return draft.add({"Normalization", {{"axis", -1}, {"mean", 0.2}, {"variance", 1.7}}}, {x});
}

Flow reshaping(Draft& draft, const Flow& x) {
  Dice& dice = draft.dice;
  if (x.rank() == 1 && dice.one_in(2)) {
    const int64_t count = dice.between(1, 3);
    return draft.add({"RepeatVector", {{"n", count}}, Extents{count, x.shape[0]}}, {x});
  }
  if (dice.one_in(4)) return draft.add({"Flatten", {}, Extents{element_count(x.shape)}}, {x});
  Extents shape = x.shape;
  const int64_t axis = dice.between(0, x.rank() - 1);
  if (dice.one_in(2)) {
    Extents order(x.rank());
    std::iota(order.begin(), order.end(), 1);
    for (Extents* turned : {&order, &shape}) std::swap((*turned)[axis], turned->back());
    return draft.add({"Permute", {{"dims", to_json(order)}}, shape}, {x});
  }
  if (axis > 0) {
    shape[axis - 1] *= shape[axis];
    shape.erase(shape.begin() + axis);
  } else if (x.rank() < 4) {
    const int64_t factor = shape.back() % 2 == 0 ? 2 : 1;
    shape.back() /= factor;
    shape.push_back(factor);
  }
  return draft.add({"Reshape", {{"target_shape", to_json(shape)}}, shape}, {x});
}

}  // namespace trueshape::random_models
