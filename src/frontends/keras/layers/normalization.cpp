#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

// Statistics in half precision would be too coarse.
Value widened(Value x) { return x.dtype() == DType::kFloat64 ? x : ops::cast(x, DType::kFloat32); }

// Reads weights that have one element for each position on some axes of `x`.
struct PerFeature {
  const LayerCall& call;
  Value x;
  ops::Axes axes;
  Shape stored_shape = sizes_along(x, axes);

  // Shaped to broadcast against `x`, or null if the layer has no such weight.
  Value operator()(std::string_view name) const {
    const Value weight = call.optional_weight(name, stored_shape, x.dtype());
    if (!weight || axes == ops::Axes{x.rank() - 1}) return weight;
    return ops::reshape(weight, ones_except(x, axes));
  }

  Value scale_and_shift(Value y) const {
    call.config.ignore({"scale", "center"});
    if (const Value gamma = (*this)("gamma")) y = y * gamma;
    if (const Value beta = (*this)("beta")) y = y + beta;
    return ops::cast(y, call.dtype());
  }
};

void gamma_and_beta(WeightSpecs& specs) {
  specs.learnt("gamma", specs.is_on("scale", true)).learnt("beta", specs.is_on("center", true));
}

ops::Normalized normalize_unmasked(Value x, Value mask, const ops::Axes& axes, double epsilon) {
  const Value counts =
      ops::broadcast_to(ops::expand_dims(ops::cast(mask, x.dtype()), -1), x.shape());
  const Value count = ops::sum(counts, axes, true) + kEpsilon;
  const Value mean = ops::sum(x * counts, axes, true) / count;
  const Value variance = ops::sum(ops::square(x - mean) * counts, axes, true) / count;
  return {(x - mean) * ops::rsqrt(variance + epsilon), mean, variance};
}

// Whether Keras 2 would call TensorFlow's fused op, which ignores masks and updates the moving
// variance with the unbiased variance.
bool is_fused(const PerFeature& weights) {
  const int rank = weights.x.rank();
  return weights.call.release().has(trait::kFusesBatchNorm) && (rank == 4 || rank == 5) &&
         (weights.axes == ops::Axes{1} || weights.axes == ops::Axes{rank - 1}) &&
         weights.x.dtype() != DType::kFloat64 && weights.call.config["fused"] != Json(false) &&
         !weights.call.config.flag("synchronized");
}

Value normalize_by_batch(const PerFeature& weights, double epsilon) {
  const LayerCall& call = weights.call;
  const Value x = weights.x;
  if (call.config.flag("renorm")) call.config.reject("renorm");
  const ops::Axes folded = other_axes(x, weights.axes);
  const bool masked = call.mask() && !is_fused(weights) && call.generation() != Generation::kTfjs;
  auto [y, mean, variance] = masked ? normalize_unmasked(x, call.mask(), folded, epsilon)
                                    : ops::normalize(x, folded, epsilon);
  if (is_fused(weights)) {
    const Value count = ops::size_scalar(call.graph(), product(sizes_along(x, folded)), x.dtype());
    variance = variance * (count / ops::maximum(count - 1, 1));
  }
  const double momentum = call.config.number("momentum", 0.99);
  for (const auto& [name, latest] :
       {std::pair("moving_mean", mean), {"moving_variance", variance}}) {
    call.update(name, weights(name) * momentum + latest * (1 - momentum));
  }
  return weights.scale_and_shift(y);
}

Value batch_normalization(const LayerCall& call) {
  if (call.config.has("virtual_batch_size")) call.config.reject("virtual_batch_size");
  call.config.ignore({"scale", "center", "momentum", "fused", "synchronized", "renorm",
                      "renorm_clipping", "renorm_momentum"});
  const Value x = widened(call.float_input());
  PerFeature weights{call, x, axes_of(call, x)};
  if (weights.axes.size() > 1) weights.stored_shape = ones_except(x, weights.axes);
  const double epsilon = call.config.number("epsilon", 1e-3);
  if (call.layer().updates_statistics && call.training())
    return normalize_by_batch(weights, epsilon);
  const Value gamma = weights("gamma");
  const Value beta = weights("beta");
  const Value mean = weights("moving_mean");
  const Value variance = weights("moving_variance");
  return ops::cast(ops::batch_norm(x, mean, variance, gamma, beta, epsilon), call.dtype());
}

void batch_normalization_weights(WeightSpecs& specs) {
  gamma_and_beta(specs);
  specs.statistics({"moving_mean", "moving_variance"})
      .statistics({"moving_stddev", "renorm_mean", "renorm_stddev"}, specs.is_on("renorm"));
}

// Only Keras 2 has the other class names for a batch norm, and only it takes a list of axes.
LayerDescriptions translate_batch_normalization(const Layer& layer, LayerDescription own,
                                                GenerationChange generation_change) {
  if (const Json axes = own.config["axis"]; axes.is_array()) {
    if (axes.as_array().size() != 1) reject_setting(layer, "axis", axes, generation_change.to);
    own.config.member("axis") = axes.at(0);
  }
  return {{"BatchNormalization", std::move(own.config)}};
}

Value layer_normalization(const LayerCall& call) {
  const Value x = widened(call.float_input());
  const PerFeature weights{call, x, axes_of(call, x)};
  const double epsilon = call.config.number("epsilon", 1e-3);
  const ops::Normalized normalized = ops::normalize(x, weights.axes, epsilon);
  if (!call.config.flag("rms_scaling")) return weights.scale_and_shift(normalized.value);
  return weights.scale_and_shift(x * ops::rsqrt(normalized.variance + epsilon));
}

void layer_normalization_weights(WeightSpecs& specs) {
  if (specs.is_on("rms_scaling")) {
    specs.learnt("gamma");
  } else {
    gamma_and_beta(specs);
  }
}

Value group_normalization(const LayerCall& call) {
  const Value x = widened(call.float_input());
  const int axis = x.resolve_axis(call.config.integer("axis", -1));
  if (axis == 0) fail(Code::kInvalidOp, "it cannot group the batch");
  if (call.mask() && !call.release().has(trait::kGroupNormIgnoresMasks))
    fail(Code::kUnsupportedOp, "a mask is not supported here");
  const Dim groups =
      call.config.integer("groups", 32) == -1 ? x.dim(axis) : call.config.size("groups", 32);
  Shape split = x.shape();
  split[axis] = call.graph().require_multiple(x.dim(axis), groups,
                                              "{0} channels cannot be split into {1} groups");
  split.insert(split.begin() + axis, groups);
  const Value grouped = ops::reshape(x, split);
  const Value y =
      ops::normalize(grouped, other_axes(grouped, {0, axis}), call.config.number("epsilon", 1e-3))
          .value;
  return PerFeature{call, x, {axis}}.scale_and_shift(ops::reshape(y, x.shape()));
}

Value rms_normalization(const LayerCall& call) {
  const Value x = widened(call.float_input());
  const ops::Axes axes = axes_of(call, x);
  const Value power = ops::mean(ops::square(x), axes, true) + call.config.number("epsilon", 1e-6);
  const Value scale = call.weight("scale", sizes_along(x, axes), x.dtype());
  return ops::cast(x * ops::rsqrt(power) * scale, call.dtype());
}

Value unit_normalization(const LayerCall& call) {
  const Value x = call.float_input();
  return l2_normalize(x, axes_of(call, x),
                      call.release().has(trait::kUnitNormClampsLength) ? 1e-24 : 1e-12);
}

// In training, each call overwrites the wrapped kernel with the kernel divided by its largest
// singular value.
Operand spectral_normalization(const LayerCall& call) {
  const Layer& wrapped = call.sublayer("layer");
  const int64_t iterations = call.config.size("power_iterations", 1);
  if (wrapped.trainable && !wrapped.weights.empty() && call.training()) {
    constexpr int64_t kMostIterations = 100;
    if (iterations > kMostIterations) call.config.reject("power_iterations");
    const LayerCall inner = call.part(wrapped);
    const std::string& name = wrapped.weights.front().name;
    const Value kernel = inner.weight(name, to_shape(inner.stored_shape(name)), DType::kFloat32);
    const Value matrix = ops::reshape(kernel, {-1, kernel.dim(-1)});
    Value u = call.weight("vector_u", {1, kernel.dim(-1)}, DType::kFloat32);
    Value image;
    for (int64_t i = 0; i < iterations; ++i) {
      image = ops::matmul(l2_normalize(ops::matmul(u, matrix, false, true), {-1}), matrix);
      u = l2_normalize(image, {-1});
    }
    const Value sigma = ops::sum(image * u, {0, 1});
    call.update("vector_u", u);
    inner.update(name, kernel / ops::select(ops::equal(sigma, 0), 1, sigma));
  }
  return call.invoke(wrapped, {call.argument(0, "inputs")});
}

// The preprocessing layer, whose statistics were given, or adapted to data.
Value standardization(const LayerCall& call) {
  const Value x = call.float_input();
  const ops::Axes axes = call.config.has("axis") ? axes_of(call, x) : ops::Axes();
  const PerFeature weights{call, x, axes};
  const auto statistic = [&](std::string_view name) {
    if (call.has_weight(name)) return weights(name);
    const Value given = numbers_of(call, name, x.dtype());
    if (product(given.shape()) == 1) return ops::reshape(given, {});
    return ops::reshape(ops::broadcast_to(given, weights.stored_shape), ones_except(x, axes));
  };
  const Value mean = statistic("mean");
  const Value deviation = ops::maximum(ops::sqrt(statistic("variance")), kEpsilon);
  return call.config.flag("invert") ? x * deviation + mean : (x - mean) / deviation;
}

void standardization_weights(WeightSpecs& specs) {
  specs.statistics({"mean", "variance", "count"}, specs.setting("mean").is_null());
}

// TensorFlow.js has no such layer, but a batch norm can hold adapted statistics along one axis.
bool becomes_batch_norm(const Layer& layer, GenerationChange generation_change) {
  return generation_change.to == Generation::kTfjs && !layer.weights.empty() &&
         layer.config["invert"] != Json(true) && sole_axis(layer).has_value();
}

LayerDescriptions translate_standardization(const Layer& layer, LayerDescription own,
                                            GenerationChange generation_change) {
  if (!becomes_batch_norm(layer, generation_change)) return {std::move(own)};
  // A momentum of 1 keeps the statistics fixed in training.
  const Json::Object config = {{"axis", *sole_axis(layer)}, {"epsilon", 0},   {"momentum", 1},
                               {"center", false},           {"scale", false}, {"trainable", false}};
  return {{"BatchNormalization", config}};
}

void translate_statistics(const Layer& layer, GenerationChange generation_change,
                          std::vector<StoredTensor>& weights) {
  if (!becomes_batch_norm(layer, generation_change)) return;
  // Normalization divides by at least 1e-7.
  Tensor variance = weights[1].read().cast(DType::kFloat32).clone();
  for (float& value : variance.mutable_values<float>()) value = std::max(value, 1e-14F);
  weights = {weights[0], StoredTensor(variance)};
}

}  // namespace

LayerDefinitions normalization_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "BatchNormalization BatchNormalizationV1 SyncBatchNormalization",
       .expand = batch_normalization,
       .weights = batch_normalization_weights,
       .masks = {.output = Mask::kKept},
       .call = {.uses_batch_statistics = true, .has_default_mode = false},
       .axes = {.channels = Channels::kByStatisticsAxis, .scales_channels = true},
       .versions = {.translate = translate_batch_normalization},
       .tfjs = {.output_mask = first_mask}},
      {.names = "GroupNormalization",
       .expand = group_normalization,
       .weights = gamma_and_beta,
       .masks = {.output = Mask::kKept}},
      {.names = "LayerNormalization",
       .expand = layer_normalization,
       .weights = layer_normalization_weights,
       .masks = {.output = Mask::kKept},
       .tfjs = {.output_mask = first_mask}},
      {.names = "Normalization",
       .expand = standardization,
       .weights = standardization_weights,
       .masks = {.output = Mask::kKeptIfScaling},
       .axes = {.channels = Channels::kByStatisticsAxis, .scales_channels = true},
       .versions = {.translate = translate_standardization,
                    .translate_weights = translate_statistics}},
      {.names = "RMSNormalization",
       .expand = rms_normalization,
       .weights = [](WeightSpecs& specs) { specs.learnt("scale"); },
       .versions = {.only_in = Generation::kKeras3}},
      {.names = "SpectralNormalization",
       .expand = spectral_normalization,
       .weights = [](WeightSpecs& specs) { specs.statistics({"vector_u"}); },
       .sublayers = wrapped_layer,
       .archive = {.borrows_kernel = true}},
      {.names = "UnitNormalization",
       .expand = unit_normalization,
       .masks = {.output = Mask::kKept}},
  };
  return kLayers;
}

}  // namespace trueshape::keras
