#include "core/base/fail.h"
#include "engine/passes/random_models/layers.h"

namespace trueshape::random_models {
namespace {

LayerSpec recurrent_layer(Dice& dice, const Flow& x) {
  const auto [class_name, gates] =
      dice.among<std::pair<std::string, int64_t>>({{"SimpleRNN", 1}, {"GRU", 3}, {"LSTM", 4}});
  const int64_t units = dice.one_in(2) && x.shape[1] < 8 ? x.shape[1] : dice.between(1, 4);
  const bool returns_sequences = !dice.one_in(3);
  const bool has_bias = !dice.one_in(4);
  const bool resets_after = class_name == "GRU" && dice.one_in(2);
  LayerSpec layer{
      class_name,
      {{"units", units},
       {"return_sequences", returns_sequences},
       {"use_bias", has_bias},
       {"go_backwards", dice.one_in(4)},
       {"activation", dice.one_in(3) ? random_activation(dice) : "tanh"},
       {"dropout", dice.one_in(5) ? 0.3 : 0},
       {"recurrent_dropout", dice.one_in(5) ? 0.3 : 0}},
      returns_sequences ? Extents{x.shape[0], units} : Extents{units},
      {{"kernel", {x.shape[1], gates * units}}, {"recurrent_kernel", {units, gates * units}}}};
  if (gates > 1) {
    layer.config.emplace_back("recurrent_activation", dice.among({"sigmoid", "hard_sigmoid"}));
  }
  if (class_name == "GRU") layer.config.emplace_back("reset_after", resets_after);
  if (has_bias) {
    layer.weights.emplace_back("bias",
                               resets_after ? Extents{2, gates * units} : Extents{gates * units});
  }
  return layer;
}

LayerSpec bidirectional(Dice& dice, LayerSpec inner) {
  const std::string mode = dice.among({"concat", "sum", "mul", "ave"});
  inner.config.emplace_back("name", "half");
  LayerSpec layer{"Bidirectional",
                  {{"layer", instance(inner.class_name, inner.config)}, {"merge_mode", mode}},
                  inner.output};
  if (mode == "concat") layer.output->back() *= 2;
  for (const char* direction : {"forward", "backward"}) {
    for (const auto& [name, extents] : inner.weights) {
      layer.weights.emplace_back(fmt::format("{}_half/{}", direction, name), extents);
    }
  }
  return layer;
}

Flow multi_head_attention(Draft& draft, const Flow& query, const Flow& value) {
  Dice& dice = draft.dice;
  const int64_t heads = dice.between(1, 3);
  const int64_t size = dice.between(1, 3);
  const int64_t features = query.shape[1];
  const bool has_bias = dice.one_in(2);
  LayerSpec layer{.class_name = "MultiHeadAttention",
                  .config = {{"num_heads", heads},
                             {"key_dim", size},
                             {"use_bias", has_bias},
                             {"dropout", dice.one_in(4) ? 0.3 : 0}},
                  .keywords = {{"value", Json::Array{value.layer, value.call, 0}},
                               {"use_causal_mask", dice.one_in(2)}}};
  for (const std::string part : {"query", "key", "value"}) {
    const int64_t inputs = part == "query" ? features : value.shape[1];
    layer.weights.push_back({part + "/kernel", {inputs, heads, size}});
    if (has_bias) layer.weights.push_back({part + "/bias", {heads, size}});
  }
  layer.weights.push_back({"attention_output/kernel", {heads, size, features}});
  if (has_bias) layer.weights.push_back({"attention_output/bias", {features}});
  return draft.add(std::move(layer), {query});
}

}  // namespace

Flow embedding(Draft& draft, const Flow& ids, int64_t rows) {
  const int64_t width = random_width(draft.dice);
  return draft.add(
      {"Embedding",
       {{"input_dim", rows}, {"output_dim", width}, {"mask_zero", draft.dice.one_in(2)}},
       Extents{ids.shape[0], width},
       {{"embeddings", {rows, width}}}},
      {ids});
}

Flow recurrent(Draft& draft, const Flow& x) {
  LayerSpec layer = recurrent_layer(draft.dice, x);
  if (draft.dice.one_in(4)) layer = bidirectional(draft.dice, std::move(layer));
  return draft.add(std::move(layer), {x});
}

Flow attention(Draft& draft, const Flow& query, const Flow& value) {
  Dice& dice = draft.dice;
  if (query.shape[1] != value.shape[1] || dice.one_in(2)) {
    return multi_head_attention(draft, query, value);
  }
  if (dice.one_in(4)) {
    return draft.add({"Dot", {{"axes", 2}}, Extents{query.shape[0], value.shape[0]}},
                     {query, value});
  }
  const bool is_additive = dice.one_in(4);
  const bool is_scaled = dice.one_in(2);
  LayerSpec layer{.class_name = is_additive ? "AdditiveAttention" : "Attention",
                  .config = {{"use_scale", is_scaled}},
                  .keywords = {{"use_causal_mask", dice.one_in(2)}}};
  if (is_scaled) {
    layer.weights.emplace_back("scale", is_additive ? Extents{query.shape[1]} : Extents());
  }
  return draft.add(std::move(layer), {query, value});
}

Flow convolutional_lstm(Draft& draft, const Flow& x) {
  const int64_t size = draft.dice.between(1, 2);
  const int64_t filters = draft.dice.between(1, 2);
  return draft.add({"ConvLSTM1D",
                    {{"filters", filters},
                     {"kernel_size", to_json({size})},
                     {"padding", "same"},
                     {"activation", "tanh"},
                     {"recurrent_activation", "sigmoid"}},
                    Extents{x.shape[1], filters},
                    {{"kernel", {size, x.shape[2], 4 * filters}},
                     {"recurrent_kernel", {size, filters, 4 * filters}},
                     {"bias", {4 * filters}}}},
                   {x});
}

}  // namespace trueshape::random_models
