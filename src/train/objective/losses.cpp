#include "train/objective/losses.h"

#include <array>
#include <numbers>

#include "train/objective/crossentropy.h"
#include "train/objective/ctc.h"
#include "train/objective/traced.h"

namespace trueshape::keras {
namespace {

using namespace ops;

Value error_of(const LabelledOutput& pair) { return pair.predictions - pair.labels; }

Scores squared_error(const LabelledOutput& pair, const Settings&) {
  return mean(square(error_of(pair)), {-1});
}

Scores absolute_error(const LabelledOutput& pair, const Settings&) {
  return mean(abs(error_of(pair)), {-1});
}

Scores percentage_error(const LabelledOutput& pair, const Settings&) {
  return 100 * mean(abs(error_of(pair) / maximum(abs(pair.labels), kEpsilon)), {-1});
}

Scores logarithmic_error(const LabelledOutput& pair, const Settings&) {
  const auto logarithm = [](Value x) { return log(maximum(x, kEpsilon) + 1); };
  return mean(square(logarithm(pair.predictions) - logarithm(pair.labels)), {-1});
}

Scores cosine_similarity(const LabelledOutput& pair, const Settings& config) {
  const Axes axes = config.integers("axis", -1);
  return -sum(l2_normalize(pair.labels, axes) * l2_normalize(pair.predictions, axes), axes);
}

Scores huber(const LabelledOutput& pair, const Settings& config) {
  const double delta = config.number("delta", 1);
  const Value size = abs(error_of(pair));
  return mean(select(less_equal(size, delta), square(size) * 0.5, (size - delta / 2) * delta),
              {-1});
}

Scores log_cosh(const LabelledOutput& pair, const Settings&) {
  const Value error = error_of(pair);
  return mean(error + softplus(error * -2) - std::numbers::ln2, {-1});
}

// If all the labels of a batch are 0 or 1, Keras converts them to -1 and 1.
Value hinge_margins(const LabelledOutput& pair) {
  Value y = pair.labels;
  if (pair.release.generation() != Generation::kTfjs) {
    const Value is_bit = logical_or(equal(y, 0), equal(y, 1));
    y = select(reduce(Reduce::Function::kAll, is_bit, all_axes(y)), y * 2 - 1, y);
  }
  return maximum(1 - y * pair.predictions, 0);
}

Scores hinge(const LabelledOutput& pair, const Settings&) {
  return mean(hinge_margins(pair), {-1});
}

Scores squared_hinge(const LabelledOutput& pair, const Settings&) {
  return mean(square(hinge_margins(pair)), {-1});
}

Scores categorical_hinge(const LabelledOutput& pair, const Settings&) {
  const Value right = sum(pair.labels * pair.predictions, {-1});
  const Value wrong = reduce(Reduce::Function::kMax, (1 - pair.labels) * pair.predictions, {-1});
  return maximum(wrong - right + 1, 0);
}

Scores divergence(const LabelledOutput& pair, const Settings&) {
  const Value y = clip(pair.labels, kEpsilon, 1);
  return sum(y * log(y / clip(pair.predictions, kEpsilon, 1)), {-1});
}

Scores poisson(const LabelledOutput& pair, const Settings&) {
  return mean(pair.predictions - pair.labels * log(pair.predictions + kEpsilon), {-1});
}

// An overlap loss, such as Dice. `rule` computes it with `area`, which sums over the axes that the
// settings name, or else over all axes.
Scores overlap(const LabelledOutput& pair, const Settings& config,
               FunctionRef<Value(FunctionRef<Value(Value)> area)> rule) {
  bool is_pooled = false;
  Scores scores = rule([&](Value x) {
    const Axes axes = config.has("axis") ? config.integers("axis") : all_axes(x);
    is_pooled = std::ranges::any_of(axes, [&](int64_t axis) { return x.resolve_axis(axis) == 0; });
    return is_pooled ? sum_over_ranks(sum(x, axes), pair.share) : sum(x, axes);
  });
  scores.is_pooled = is_pooled;
  return scores;
}

Scores dice(const LabelledOutput& pair, const Settings& config) {
  return overlap(pair, config, [&](auto area) {
    return 1 - 2 * area(pair.labels * pair.predictions) /
                   (area(pair.labels) + area(pair.predictions) + kEpsilon);
  });
}

Scores tversky(const LabelledOutput& pair, const Settings& config) {
  const Value y = pair.labels;
  const Value p = pair.predictions;
  double for_spare = config.number("alpha", 0.5);
  double for_missed = config.number("beta", 0.5);
  if (pair.release.has(trait::kTverskySwapsWeights) && for_spare != for_missed) {
    std::swap(for_spare, for_missed);
    // The warning gets its own origin, since findings at the loss's origin count as label faults.
    y.graph().expand({"tversky", "loss"}, [&] {
      y.graph().note(
          pair.release.warning("swaps `alpha` and `beta`", "Keras 3.16 has corrected it"));
      return Values();
    });
  }
  return overlap(pair, config, [&](auto area) {
    const Value shared = area(y * p);
    const Value missed = area((1 - p) * y) * for_missed;
    const Value spare = area(p * (1 - y)) * for_spare;
    return 1 - shared / (shared + missed + spare + kEpsilon);
  });
}

Value log_sum_exp_where(Value condition, Value x) {
  constexpr double kLeftOut = -1e30;
  x = select(condition, x, kLeftOut);
  const Value peak = stop_gradient(reduce(Reduce::Function::kMax, x, {1}, true));
  return squeeze(log(sum(exp(x - peak), {1}, true)) + peak, {1});
}

// Pulls the embeddings of one group together, and pushes the others apart.
Scores circle(const LabelledOutput& pair, const Settings& config) {
  const double gamma = config.number("gamma", 80);
  const double margin = config.number("margin", 0.4);
  if (pair.share)
    fail(Code::kUnsupportedOp, "it pairs all samples of a batch, so it needs one rank");
  require_rank(pair.predictions, 2, "the predictions");
  const Value groups = class_numbers(pair);
  const Value same = equal(expand_dims(groups, 1), groups);
  Value allied = same;
  if (config.flag("remove_diagonal", true)) {
    const Value rows = iota(groups.graph(), groups.dim(0));
    allied = logical_and(same, not_equal(expand_dims(rows, 1), rows));
  }
  const Value distance = maximum(1 - matmul(pair.predictions, pair.predictions, false, true), 0);
  const Value pull = maximum(margin + distance, 0) * (distance - margin) * gamma;
  const Value push = maximum(1 + margin - distance, 0) * (1 - margin - distance) * gamma;
  const Value losses =
      softplus(log_sum_exp_where(allied, pull) + log_sum_exp_where(logical_not(same), push));
  return {losses, greater(losses, 0)};
}

using enum LossRule::Labels;
constexpr Trait kOfKeras = trait::since({});  // in every Keras, but not in TensorFlow.js

constexpr auto kLosses = std::to_array<LossRule>({
    {"binary_crossentropy", kYesOrNo, binary_crossentropy},
    {"binary_focal_crossentropy", kYesOrNo, binary_focal_crossentropy, kOfKeras},
    {"categorical_crossentropy", kOneHot, categorical_crossentropy},
    {"categorical_focal_crossentropy", kOneHot, categorical_focal_crossentropy, kOfKeras},
    {"categorical_generalized_cross_entropy", kClassNumbers, generalized_crossentropy,
     trait::kOfKeras3},
    {"categorical_hinge", kTargets, categorical_hinge},
    {"circle", kGroups, circle, trait::kOfKeras3},
    {"cosine_similarity", kTargets, cosine_similarity, kOfKeras},
    {"ctc", kClassSequence, ctc_loss, trait::kOfKeras3},
    {"dice", kTargets, dice, trait::kOfKeras3},
    {"hinge", kTargets, hinge},
    {"huber", kTargets, huber, kOfKeras},
    {"kl_divergence", kTargets, divergence, kOfKeras},
    {"log_cosh", kTargets, log_cosh, kOfKeras},
    {"mean_absolute_error", kTargets, absolute_error},
    {"mean_absolute_percentage_error", kTargets, percentage_error},
    {"mean_squared_error", kTargets, squared_error},
    {"mean_squared_logarithmic_error", kTargets, logarithmic_error},
    {"poisson", kTargets, poisson},
    {"sparse_categorical_crossentropy", kClassNumbers, sparse_categorical_crossentropy},
    {"sparse_categorical_focal_crossentropy", kClassNumbers, sparse_focal_crossentropy,
     trait::kHasSparseFocalLoss},
    {"squared_hinge", kTargets, squared_hinge},
    {"tversky", kTargets, tversky, trait::kOfKeras3},
});

// Weights may have fewer axes than the losses, or one more of size 1. Any other extra axis would
// broadcast the losses, and is refused.
void require_fitting(Value weights, Value losses) {
  const int spare = weights.rank() - std::max(losses.rank(), 1);
  if (spare <= 0 || (spare == 1 && weights.dim(-1) == 1)) return;
  fail_with_cause(OptionId::kSampleWeights, Code::kShapeMismatch,
                  "it gives losses {}, which cannot take weights {}",
                  to_string(reported(losses.shape())), to_string(reported(weights.shape())));
}

Value reduce_scores(const Scores& scores, const LabelledOutput& pair, const Settings& config) {
  const std::string reduction = config.text("reduction", "auto");
  if (pair.weights) require_fitting(pair.weights, scores.values);
  const Value mask = both_masks(pair.mask, scores.mask, scores.values.dtype());
  const Value weights = weigh(mask, pair.weights);
  const Value weighted = weigh(scores.values, weights);
  const std::optional<BatchShard> share = scores.is_pooled && !weights ? std::nullopt : pair.share;
  const auto overall = [&](Value part) { return sum_over_ranks(part, share); };
  if (reduction == "sum") return overall(total(weighted));
  if (reduction == "mean_with_sample_weight") {
    const Value sum = overall(total(weighted));
    return divide_or_zero(sum, overall(weights ? total(weights) : element_count(weighted)));
  }
  if (reduction != "auto" && reduction != "sum_over_batch_size" && reduction != "mean") {
    config.reject("reduction");
  }
  const Value average = mean_over_ranks(mean(weighted, all_axes(weighted)), share);
  if (!mask) return average;
  const Value steps = overall(element_count(mask));
  return average * divide_or_zero(steps, overall(total(mask)));
}

}  // namespace

Scores LossRule::operator()(const LabelledOutput& pair, const Settings& config) const {
  if (labels == kClassNumbers || labels == kClassSequence || labels == kGroups) {
    return score(pair, config);
  }
  const LabelledOutput lined_up = match_ranks(pair);
  if (labels == kTargets) require_broadcast(lined_up);
  return score(lined_up, config);
}

const LossRule* find_loss(const Spec& spec) { return spec.find_in(kLosses); }

Spec resolve_shorthand(const Spec& spec, const LabelledOutput& pair) {
  if (spec.is_instance() || (spec.key() != "accuracy" && spec.key() != "crossentropy")) return spec;
  return Spec(fmt::format("{}{}", kind_of_classifier(pair), spec.key()));
}

Value batch_loss(const Spec& spec, const LabelledOutput& pair) {
  if (spec.is_traced()) return traced_loss(spec, pair);
  const LossRule* rule = find_loss(spec);
  if (!rule) spec.fail_unknown("loss");
  const Settings config = spec.config();
  const Value loss = reduce_scores((*rule)(pair, config), pair, config);
  config.reject_unread();
  return loss;
}

}  // namespace trueshape::keras
