// Attention of all kinds: queries are scored against keys, and the scores weigh values.
#include <algorithm>
#include <cmath>

#include "core/ops/math/einsum.h"
#include "frontends/keras/layers/common.h"
#include "io/containers/json_tensor.h"

namespace trueshape::keras {
namespace {

// --- Masks. A null mask hides nothing. ---

Value both(Value a, Value b) {
  if (a) a = ops::cast(a, DType::kBool);
  if (b) b = ops::cast(b, DType::kBool);
  if (a && b) return ops::logical_and(a, b);
  return a ? a : b;
}

Value expanded(Value mask, int64_t axis) { return mask ? ops::expand_dims(mask, axis) : Value(); }

// [1, queries, keys]: how many steps each key lies before each query.
Value lags(Graph& graph, const Dim& queries, const Dim& keys) {
  return ops::reshape(ops::iota(graph, queries), {1, queries, 1}) - ops::iota(graph, keys);
}

// What Keras adds to a score, or puts in its place, to hide it from the softmax.
double hidden_score(Value scores) { return scores.dtype() == DType::kFloat16 ? -65504 : -1e9; }

Value lowered_where_hidden(Value scores, Value mask) {
  return mask ? scores + (1 - ops::cast(mask, scores.dtype())) * hidden_score(scores) : scores;
}

// A tensor that the layer is called with, or null. It may be an array in the configuration.
Value optional_tensor(const LayerCall& call, const Operand& argument) {
  if (argument.leaf) return argument.leaf->value;
  if (argument.is_none()) return {};
  return ops::constant(call.graph(),
                       tensor_from_json(unwrapped(argument.constant), {}, "the mask"));
}

bool is_on(const Operand& argument) { return argument.constant == Json(true); }

Value dropped(const LayerCall& call, Value weights) {
  const double rate = call.config.number("dropout", 0);
  return rate != 0 && call.training() ? drop(weights, rate, weights.shape()) : weights;
}

// --- Attention and AdditiveAttention. ---

Value additive_scores(Value query, Value key, Value inner_scale, Value outer_scale) {
  const Value sum = ops::expand_dims(query, -2) + ops::expand_dims(key, -3);
  const Value squashed = ops::tanh(inner_scale ? sum * inner_scale : sum);
  return ops::sum(outer_scale ? squashed * outer_scale : squashed, {-1});
}

Value luong_scores(const LayerCall& call, Value query, Value key) {
  const Value scale = call.optional_weight("scale", {});
  const std::string mode = call.config.text("score_mode", "dot");
  if (mode == "concat") {
    return additive_scores(query, key, scale, {}) * call.weight("concat_score_weight", {});
  }
  if (mode != "dot") call.config.reject("score_mode");
  const Value scores = ops::matmul(query, key, false, true);
  return scale ? scores * scale : scores;
}

Value bahdanau_scores(const LayerCall& call, Value query, Value key) {
  return additive_scores(query, key, {}, call.optional_weight("scale", {query.dim(-1)}));
}

// The query, the value and perhaps the key, with the masks that the call gives them.
std::vector<MaskedValue> masked_inputs(const LayerCall& call) {
  std::vector<MaskedValue> inputs = call.inputs();
  if (inputs.size() != 2 && inputs.size() != 3) {
    fail(Code::kShapeMismatch, "it takes a query, a value and perhaps a key, but is given {}",
         count_of(std::ssize(inputs), "tensor"));
  }
  const std::vector<Operand>& masks = call.argument(1, "mask").items;
  for (size_t i = 0; i < std::min(masks.size(), inputs.size()); ++i) {
    inputs[i].mask = optional_tensor(call, masks[i]);
  }
  return inputs;
}

Result single_head(const LayerCall& call, Value (*score)(const LayerCall&, Value, Value)) {
  call.config.ignore({"use_scale"});
  const std::vector<MaskedValue> inputs = masked_inputs(call);
  const MaskedValue& query = inputs[0];
  const MaskedValue& value = inputs[1];
  const Value scores = score(call, query.value, inputs.back().value);
  Value mask = expanded(value.mask, -2);
  if (call.config.flag("causal") || is_on(call.argument(4, "use_causal_mask"))) {
    mask = both(mask, ops::greater_equal(lags(call.graph(), scores.dim(-2), scores.dim(-1)), 0));
  }
  Value weights = ops::softmax(lowered_where_hidden(scores, mask));
  if (mask && call.release().has(trait::kAttentionZeroesMasked))
    weights = ops::select(both(mask, {}), weights, 0);
  weights = dropped(call, weights);
  MaskedValue output = {ops::matmul(weights, value.value), query.mask};
  if (query.mask) output.value = ops::select(both(expanded(query.mask, -1), {}), output.value, 0);
  if (call.release().has(trait::kDropsMasksOfListedInputs)) output.mask = {};
  if (!is_on(call.argument(3, "return_attention_scores"))) return output;
  return std::vector<MaskedValue>{output, {weights}};
}

// --- MultiHeadAttention and GroupQueryAttention. ---

struct HeadsCall {
  MaskedValue query;
  MaskedValue value;
  MaskedValue key;
  Value attention_mask;
  bool returns_scores = false;
  bool is_causal = false;
};

HeadsCall heads_call(const LayerCall& call) {
  const bool takes_masks = call.release().has(trait::kAttentionTakesMaskOfEachInput);
  const auto input = [&](size_t position, const std::string& name) {
    const Operand& argument = call.argument(position, name);
    if (!argument.leaf) fail(Code::kBadFile, "it is called without a {}", name);
    const Value mask =
        takes_masks ? optional_tensor(call, call.argument(position + 3, name + "_mask")) : Value();
    return MaskedValue{ops::cast(argument.leaf->value, call.dtype()),
                       mask ? mask : argument.leaf->mask};
  };
  const size_t next = takes_masks ? 6 : 3;
  const MaskedValue value = input(1, "value");
  return {input(0, "query"),
          value,
          call.argument(2, "key").is_none() ? MaskedValue{value.value} : input(2, "key"),
          optional_tensor(call, call.argument(next, "attention_mask")),
          is_on(call.argument(next + 1, "return_attention_scores")),
          is_on(call.argument(next + 3, "use_causal_mask"))};
}

Value combined_mask(const LayerCall& call, const HeadsCall& in) {
  Value mask = both(expanded(in.query.mask, -1),
                    both(expanded(in.value.mask, -2), expanded(in.key.mask, -2)));
  const auto lag = [&] { return lags(call.graph(), in.query.value.dim(1), in.value.value.dim(1)); };
  if (in.is_causal) mask = both(mask, ops::greater_equal(lag(), 0));
  if (call.config.has("sliding_window")) {
    mask = both(mask, ops::less(ops::abs(lag()), call.config.number("sliding_window")));
  }
  return mask || call.is_keras3() ? both(mask, in.attention_mask) : in.attention_mask;
}

// Replaces the last `bound` axes of `x` with `sizes`, in one plain matrix product.
Value project(
    const LayerCall& dense, Value x, int bound, const Shape& sizes,
    FunctionRef<Value(Value)> finish = [](Value y) { return y; }) {
  require_min_rank(x, bound + 1, "the input");
  Shape shape(x.shape().begin(), x.shape().end() - bound);
  Shape kernel_shape(x.shape().end() - bound, x.shape().end());
  kernel_shape.insert(kernel_shape.end(), sizes.begin(), sizes.end());
  const Value kernel = ops::reshape(dense.weight("kernel", kernel_shape), {-1, product(sizes)});
  shape.push_back(product(std::span(kernel_shape).first(bound)));
  Value y = ops::matmul(ops::reshape(x, shape), kernel);
  if (const Value bias = dense.optional_weight("bias", sizes)) y = y + ops::reshape(bias, {-1});
  shape.pop_back();
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  return ops::reshape(finish(y), std::move(shape));
}

// Repeats each head consecutively until there are `heads`. They are on the second last axis.
Value repeated_heads(Value x, const Dim& heads) {
  if (x.dim(-2) == heads) return x;
  Shape multiples(x.rank(), 1);
  multiples.back() = x.graph().require_multiple(heads, x.dim(-2), "{0} heads cannot share {1}");
  Shape shape = x.shape();
  shape.end()[-2] = heads;
  return ops::reshape(ops::tile(x, multiples), std::move(shape));
}

// Einsum subscripts for projected tensors of shape [batch, ..., heads, size]. Attention runs over
// the `attending` axes.
struct Notation {
  Notation(int rank, const ops::Axes& attending) {
    for (int axis = 0; axis < rank; ++axis) target += static_cast<char>('A' + axis);
    source = target;
    for (int axis = 0; axis < rank - 1; ++axis) {
      if (std::ranges::count(attending, axis) == 0) scores += target[axis];
    }
    for (const int64_t axis : attending) scores += target[axis];
    for (const int64_t axis : attending) scores += source[axis] = static_cast<char>('a' + axis);
  }

  std::string target;  // of the query and the result
  std::string source;  // of the key and the value
  std::string scores;
};

// One softmax over the last `count` axes together.
Value joint_softmax(Value x, int64_t count) {
  Shape shape(x.shape().begin(), x.shape().end() - count);
  shape.push_back(product(std::span(x.shape()).last(count)));
  return ops::reshape(ops::softmax(ops::reshape(x, std::move(shape))), x.shape());
}

// Releases differ if all the keys are masked for a query: the weights are either equal or zero.
Value masked_softmax(const LayerCall& call, const HeadsCall& in, Value scores, int64_t axes) {
  const Release& release = call.release();
  const bool takes_shortcut = release.has(trait::kAttentionHasShortcut) &&
                              in.query.value.rank() == 3 && !in.returns_scores &&
                              call.config.number("dropout", 0) == 0;
  const bool replaces = call.config.flag("softmax_robust_masking") || takes_shortcut ||
                        release.has(trait::kSoftmaxReplacesMasked);
  Value mask = combined_mask(call, in);
  if (!mask) return joint_softmax(scores, axes);
  while (mask.rank() < scores.rank()) mask = ops::expand_dims(mask, -2 * axes - 1);
  const Value hidden = replaces ? ops::select(both(mask, {}), scores, hidden_score(scores))
                                : lowered_where_hidden(scores, mask);
  const Value weights = joint_softmax(hidden, axes);
  const bool zeroes = !takes_shortcut && release.has(trait::kSoftmaxZeroesMasked);
  return zeroes ? ops::select(mask, weights, 0) : weights;
}

struct Heads {
  int64_t query_count = 0;
  int64_t key_count = 0;
  int64_t key_size = 0;
  int64_t value_size = 0;
  ops::Axes attending;
  Shape output;
};

Result attend(const LayerCall& call, const HeadsCall& in, const Heads& heads) {
  call.config.ignore({"use_gate", "flash_attention"});
  const Value query =
      project(call.part("query_dense"), in.query.value, 1, {heads.query_count, heads.key_size},
              [&](Value y) { return y * (1 / std::sqrt(heads.key_size)); });
  const auto shared = [&](std::string_view role, Value x, int64_t size) {
    return repeated_heads(project(call.part(role), x, 1, {heads.key_count, size}),
                          heads.query_count);
  };
  const Value key = shared("key_dense", in.key.value, heads.key_size);
  const Value value = shared("value_dense", in.value.value, heads.value_size);

  const auto [target, source, pairs] = Notation(query.rank(), heads.attending);
  const Value scores = ops::einsum(fmt::format("{},{}->{}", target, source, pairs), {query, key});
  const Value weights = masked_softmax(call, in, scores, std::ssize(heads.attending));
  Value mixed =
      ops::einsum(fmt::format("{},{}->{}", pairs, source, target), {dropped(call, weights), value});
  if (call.config.flag("use_gate")) {
    mixed = mixed * project(call.part("gate_dense"), in.query.value, 1,
                            {heads.query_count, heads.value_size},
                            [](Value y) { return ops::sigmoid(y); });
  }
  const MaskedValue output = {project(call.part("output_dense"), mixed, 2, heads.output),
                              in.query.mask};
  if (!in.returns_scores) return output;
  return std::vector<MaskedValue>{output, {weights}};
}

Result multi_head_attention(const LayerCall& call) {
  call.config.ignore({"query_shape", "key_shape", "value_shape"});
  HeadsCall in = heads_call(call);
  if (call.release().has(trait::kAttentionErasesInputMasks)) {
    // These releases read the query's mask from the tensor, and ignore `query_mask`.
    in.query.mask = call.argument(0, "query").leaf->mask;
    for (const MaskedValue& x : {in.query, in.value, in.key}) {
      if (x.mask) call.erase_mask(x.value);
    }
  }
  const Value query = in.query.value;
  require_min_rank(query, 2, "the query");
  require_rank(in.value.value, query.rank(), "like the query, the value");
  require_rank(in.key.value, query.rank(), "like the query, the key");
  const int64_t count = call.config.size("num_heads");
  const int64_t key_size = call.config.size("key_dim");
  return attend(call, in,
                {count, count, key_size, call.config.size("value_dim", key_size),
                 call.config.has("attention_axes")
                     ? ops::resolve_axes(call.config.integers("attention_axes"), query.rank())
                     : ops::axis_range(1, query.rank() - 1),
                 call.config.has("output_shape") ? to_shape(call.config.integers("output_shape"))
                                                 : Shape{query.dim(-1)}});
}

Result group_query_attention(const LayerCall& call) {
  const HeadsCall in = heads_call(call);
  for (const MaskedValue& x : {in.query, in.value, in.key}) require_rank(x.value, 3, "each input");
  const int64_t size = call.config.size("head_dim");
  return attend(call, in,
                {call.config.size("num_query_heads"),
                 call.config.size("num_key_value_heads"),
                 size,
                 size,
                 {1},
                 {in.query.value.dim(-1)}});
}

void scoring_weights(WeightSpecs& specs, bool is_scaled_by_default) {
  specs.learnt("scale", specs.is_on("use_scale", is_scaled_by_default))
      .learnt("concat_score_weight", specs.setting("score_mode") == Json("concat"));
}

SublayerSpecs projection_layers(const Layer& layer) {
  SublayerSpecs specs;
  for (const std::string name : {"query", "key", "gate", "value"}) {
    if (name == "gate" && !keras::is_on(layer.config["use_gate"])) continue;
    specs.push_back(implied_layer(layer, name + "_dense", "Dense", name));
  }
  specs.push_back(implied_layer(layer, "output_dense", "Dense", "attention_output"));
  return specs;
}

// Keras 2 needs these settings to be there, even if they are null.
LayerDescriptions translate_multi_head_attention(const Layer&, LayerDescription own,
                                                 GenerationChange generation_change) {
  if (generation_change.to == Generation::kKeras2) {
    for (const char* key : {"query_shape", "key_shape", "value_shape"}) own.config.member(key);
  }
  return {std::move(own)};
}

}  // namespace

LayerDefinitions attention_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "AdditiveAttention",
       .expand = [](const LayerCall& call) { return single_head(call, bahdanau_scores); },
       .weights = [](WeightSpecs& specs) { scoring_weights(specs, true); },
       .versions = {.lacked = {kNoSeedInKeras2}}},
      {.names = "Attention",
       .expand = [](const LayerCall& call) { return single_head(call, luong_scores); },
       .weights = [](WeightSpecs& specs) { scoring_weights(specs, false); },
       .versions = {.lacked = {kNoSeedInKeras2}}},
      {.names = "GroupQueryAttention GroupedQueryAttention",
       .expand = group_query_attention,
       .sublayers = projection_layers,
       .archive = {.python_class = "GroupedQueryAttention"},
       .versions = {.only_in = Generation::kKeras3, .lacked = {kNoSeedInKeras2}}},
      {.names = "MultiHeadAttention",
       .expand = multi_head_attention,
       .sublayers = projection_layers,
       .masks = {.keywords = "query_mask value_mask", .erases_inputs = true},
       .call = {.later_parameters = "value key"},
       .archive = {.has_public_projections = true},
       .versions = {.lacked = {kNoSeedInKeras2}, .translate = translate_multi_head_attention}},
  };
  return kLayers;
}

}  // namespace trueshape::keras
