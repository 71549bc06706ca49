#include "train/objective/crossentropy.h"

#include "frontends/keras/layer_definition.h"

namespace trueshape::keras {
namespace {

using namespace ops;

// Returns the logits, or null if there are only probabilities. Keras uses the input of a final
// sigmoid or softmax, whatever `from_logits` says. If that function is a layer's activation, Keras
// does so even when the loss expects the other of the two functions.
Value logits_of(const LabelledOutput& pair, const Settings& config, OutputActivation expected) {
  const bool from_logits = config.flag("from_logits");
  const OutputActivation found = output_activation_of(pair.predictions);
  if (pair.release.generation() != Generation::kTfjs && found != OutputActivation::kNone &&
      (found == expected || remembered_logits(pair.predictions))) {
    return pair.predictions.node().inputs[0];
  }
  return from_logits ? pair.predictions : Value();
}

Value clipped(Value probabilities) { return clip(probabilities, kEpsilon, 1 - kEpsilon); }

Value normalized(Value scores, int64_t axis) { return clipped(scores / sum(scores, {axis}, true)); }

Value smoothed(Value labels, const Settings& config, const Dim& classes) {
  const double smoothing = config.number("label_smoothing", 0);
  if (smoothing == 0) return labels;
  return labels * (1 - smoothing) +
         smoothing / size_scalar(labels.graph(), classes, labels.dtype());
}

// TensorFlow's gradient assumes that each row of labels sums to 1, even if it does not.
Value softmax_entropy(Value labels, Value logits, int64_t axis) {
  const Value logarithms = log_softmax(logits, axis);
  const Value entropy = -sum(labels * logarithms, {axis}, true);
  return squeeze(with_custom_gradient(entropy, logits, exp(logarithms) - labels), {axis});
}

Value sigmoid_entropy(Value labels, Value logits) {
  const Value entropy = relu(logits) - logits * labels + softplus(-abs(logits));
  return with_custom_gradient(entropy, logits, sigmoid(logits) - labels);
}

Value binary_entropies(const LabelledOutput& pair, Value logits) {
  const Value labels = pair.labels;
  const bool is_padded = pair.release.has(trait::kPadsProbabilities);
  if (is_padded && !logits) {
    require_broadcast(pair);
  } else {
    require_label_shape(labels, pair.predictions.shape());
  }
  if (logits) return sigmoid_entropy(labels, logits);
  const Value p = clipped(pair.predictions);
  const double margin = is_padded ? kEpsilon : 0;
  return -(labels * log(p + margin) + (1 - labels) * log(1 - p + margin));
}

Value smoothed_rows(const LabelledOutput& pair, const Settings& config, int64_t axis) {
  return smoothed(pair.labels, config,
                  pair.labels.dim(pair.release.has(trait::kSmoothsAlongLastAxis) ? -1 : axis));
}

// The labels are one-hot or smoothed.
Value focal_entropy(Value labels, Value probabilities, const Settings& config, int64_t axis) {
  const Value p = normalized(probabilities, axis);
  const Value focus = pow(1 - p, scalar_like(p, config.number("gamma", 2)));
  // There may be one alpha for each class.
  const Json& alpha = config["alpha"];
  Values alphas;
  for (const Json& one : alpha.is_array() ? alpha.as_array() : Json::Array{alpha}) {
    alphas.push_back(scalar_like(p, one.is_null() ? 0.25 : one.as_number()));
  }
  return -sum(focus * stack(alphas, 0) * labels * log(p), {axis});
}

Scores without_ignored_class(Value entropies, Value numbers, const Settings& config) {
  if (!config.has("ignore_class")) return entropies;
  const Value counts = not_equal(numbers, config.number("ignore_class"));
  return {select(counts, entropies, 0), counts};
}

LabelledOutput with_smoothed_labels(LabelledOutput pair, const Settings& config,
                                    const Dim& classes) {
  pair.labels = smoothed(pair.labels, config, classes);
  return pair;
}

}  // namespace

Value remembered_logits(Value predictions) {
  if (output_activation_of(predictions) == OutputActivation::kNone) return {};
  const Node& node = predictions.node();
  const std::string& layer = node.graph->origins()[node.origin].op;
  const bool is_activation =
      layer != "Softmax" && layer != "Sigmoid" && !definition_of(layer).call.wraps_function;
  return is_activation ? node.inputs[0] : Value();
}

OutputActivation output_activation_of(Value predictions) {
  const auto* softmax = predictions.node().as<Softmax>();
  if (softmax && !softmax->logarithmic) return OutputActivation::kSoftmax;
  const auto* unary = predictions.node().as<Unary>();
  const bool is_sigmoid = unary != nullptr && unary->function == Unary::Function::kSigmoid;
  return is_sigmoid ? OutputActivation::kSigmoid : OutputActivation::kNone;
}

Scores binary_crossentropy(const LabelledOutput& pair, const Settings& config) {
  const Value logits = logits_of(pair, config, OutputActivation::kSigmoid);
  return mean(binary_entropies(with_smoothed_labels(pair, config, 2), logits),
              {config.integer("axis", -1)});
}

Scores binary_focal_crossentropy(const LabelledOutput& pair, const Settings& config) {
  LabelledOutput soft = with_smoothed_labels(pair, config, 2);
  if (config.flag("from_logits")) soft.predictions = sigmoid(pair.predictions);
  const Value logits = logits_of(soft, config, OutputActivation::kSigmoid);
  const Value entropies = binary_entropies(soft, logits);
  const Value y = soft.labels;
  const Value miss = 1 - (y * soft.predictions + (1 - y) * (1 - soft.predictions));
  Value focal = pow(miss, scalar_like(miss, config.number("gamma", 2))) * entropies;
  const double alpha = config.number("alpha", 0.25);
  if (config.flag("apply_class_balancing")) focal = focal * (y * alpha + (1 - y) * (1 - alpha));
  return mean(focal, {config.integer("axis", -1)});
}

Scores categorical_crossentropy(const LabelledOutput& pair, const Settings& config) {
  require_label_shape(pair.labels, pair.predictions.shape());
  const int64_t axis = config.integer("axis", -1);
  const Value labels = smoothed_rows(pair, config, axis);
  if (const Value logits = logits_of(pair, config, OutputActivation::kSoftmax)) {
    return softmax_entropy(labels, logits, axis);
  }
  return -sum(labels * log(normalized(pair.predictions, axis)), {axis});
}

Scores categorical_focal_crossentropy(const LabelledOutput& pair, const Settings& config) {
  require_label_shape(pair.labels, pair.predictions.shape());
  const int64_t axis = config.integer("axis", -1);
  const Value labels = smoothed_rows(pair, config, axis);
  Value logits = config.flag("from_logits") ? pair.predictions : Value();
  if (pair.release.has(trait::kFocalLossFindsLogits))
    logits = logits_of(pair, config, OutputActivation::kSoftmax);
  return focal_entropy(labels, logits ? softmax(logits, axis) : pair.predictions, config, axis);
}

Scores sparse_categorical_crossentropy(const LabelledOutput& pair, const Settings& config) {
  const int64_t axis = config.integer("axis", -1);
  const Value numbers = class_numbers(pair, axis);
  Value logits = logits_of(pair, config, OutputActivation::kSoftmax);
  if (!logits) logits = log(clipped(pair.predictions));
  logits = move_axis(logits, axis, -1);
  Value entropies = softmax_entropy(one_hot(numbers, logits.dim(-1)), logits, -1);
  if (const double smoothing = config.number("label_smoothing", 0); smoothing != 0) {
    const Value logarithms = config.flag("from_logits") ? log_softmax(pair.predictions, axis)
                                                        : log(normalized(pair.predictions, axis));
    entropies = entropies * (1 - smoothing) - mean(logarithms, {axis}) * smoothing;
  }
  return without_ignored_class(entropies, numbers, config);
}

Scores sparse_focal_crossentropy(const LabelledOutput& pair, const Settings& config) {
  const int64_t axis = config.integer("axis", -1);
  const Value numbers = class_numbers(pair, axis);
  Value p = move_axis(pair.predictions, axis, -1);
  if (config.flag("from_logits")) p = softmax(p);
  return without_ignored_class(focal_entropy(one_hot(numbers, p.dim(-1)), p, config, -1), numbers,
                               config);
}

Scores generalized_crossentropy(const LabelledOutput& pair, const Settings& config) {
  const double q = config.number("q", 0.5);
  const Value chosen = one_hot(class_numbers(pair), pair.predictions.dim(-1));
  const Value p = sum(pair.predictions * chosen, {-1});
  return (1 - pow(p, scalar_like(p, q))) / q;
}

}  // namespace trueshape::keras
