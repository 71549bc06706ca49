#include "train/objective/metrics.h"

#include <array>
#include <cmath>
#include <numeric>

#include "core/base/word_list.h"
#include "frontends/keras/architecture.h"
#include "train/objective/confusion.h"
#include "train/objective/losses.h"

namespace trueshape::keras {
namespace {

using namespace ops;

Value matches(Value a, Value b) { return cast(equal(a, b), a.dtype()); }

Value best_class(Value scores) { return cast(argmax(scores, -1), scores.dtype()); }

Value exact_accuracy(const LabelledOutput& pair, const Settings&) {
  const LabelledOutput same = match_ranks(pair);
  return matches(same.labels, same.predictions);
}

Value binary_accuracy(const LabelledOutput& pair, const Settings& config) {
  const LabelledOutput same = match_ranks(pair);
  const Value says_yes = greater(same.predictions, config.number("threshold", 0.5));
  return matches(same.labels, cast(says_yes, same.labels.dtype()));
}

Value categorical_accuracy(const LabelledOutput& pair, const Settings&) {
  require_min_rank(pair.labels, 2, "one-hot labels");
  return matches(best_class(pair.labels), best_class(pair.predictions));
}

Value sparse_accuracy(const LabelledOutput& pair, const Settings&) {
  Value labels = pair.labels;
  if (labels.rank() == pair.predictions.rank() && labels.dim(-1) == 1) {
    labels = squeeze(labels, {-1});
  }
  return matches(labels, best_class(pair.predictions));
}

// Ties count in favour of the right class.
Value is_among_best(Value numbers, Value scores, const Settings& config) {
  const Value right = sum(scores * one_hot(numbers, scores.dim(-1)), {-1}, true);
  const Value better = sum(cast(greater(scores, right), scores.dtype()), {-1});
  return cast(less(better, config.number("k", 5)), scores.dtype());
}

Value top_k_accuracy(const LabelledOutput& pair, const Settings& config) {
  require_label_shape(pair.labels, pair.predictions.shape());
  return is_among_best(best_class(pair.labels), pair.predictions, config);
}

Value sparse_top_k_accuracy(const LabelledOutput& pair, const Settings& config) {
  return is_among_best(class_numbers(pair), pair.predictions, config);
}

struct Accuracy {
  std::string_view name;
  Value (*score)(const LabelledOutput&, const Settings&);
};

constexpr auto kAccuracies = std::to_array<Accuracy>({
    {"accuracy", exact_accuracy},
    {"binary_accuracy", binary_accuracy},
    {"categorical_accuracy", categorical_accuracy},
    {"sparse_categorical_accuracy", sparse_accuracy},
    {"sparse_top_k_categorical_accuracy", sparse_top_k_accuracy},
    {"top_k_categorical_accuracy", top_k_accuracy},
});

Measurement root_mean_squared_error(const LabelledOutput& pair, const Settings&) {
  const LabelledOutput same = match_ranks(pair);
  return {weighted_mean(square(same.predictions - same.labels), same.weights).sums,
          [](Sums sums) { return std::sqrt(ratio(sums[0], sums[1])); }};
}

// Each output has four sums: of the weights, the labels, the squared labels and the squared errors.
double variance_of(Sums sums) { return sums[2] - sums[1] * ratio(sums[1], sums[0]); }
double explained_share(Sums sums) {
  return sums[3] == 0 ? 1 : ratio(variance_of(sums) - sums[3], variance_of(sums));
}

Measurement r2_score(const LabelledOutput& pair, const Settings& config) {
  const LabelledOutput same = match_ranks(pair);
  require_rank(same.predictions, 2, "the predictions");
  require_label_shape(same.labels, same.predictions.shape());
  const std::string aggregation = config.text("class_aggregation", "uniform_average");
  if (config.integer("num_regressors", 0) != 0) config.reject("num_regressors");
  const Value y = cast(same.labels, DType::kFloat64);
  Values columns;
  for (const Value term :
       {zeros_like(y) + 1, y, square(y), square(y - cast(same.predictions, y.dtype()))}) {
    columns.push_back(sum(weigh(term, same.weights), {0}));
  }
  if (config.states_null("class_aggregation")) {
    return for_each_part(stack(columns, 1), [](Sums sums) {
      std::vector<double> scores;
      for (; !sums.empty(); sums = sums.subspan(4)) scores.push_back(explained_share(sums));
      return scores;
    });
  }
  return {stack(columns, 1), [by_variance = aggregation != "uniform_average"](Sums sums) {
            double explained = 0;
            double weight = 0;
            for (; !sums.empty(); sums = sums.subspan(4)) {
              const double share = by_variance ? variance_of(sums) : 1;
              explained += share * explained_share(sums);
              weight += share;
            }
            return ratio(explained, weight);
          }};
}

constexpr auto kRegressionMetrics = std::to_array<MetricRule>({
    {"R2Score", r2_score},
    {"RootMeanSquaredError", root_mean_squared_error},
});

// Keras has these metrics only as classes, so a function of the same name is the user's own.
const MetricRule* find_metric_class(const Spec& spec) {
  if (!spec.is_instance() && spec.config().has("fn")) return nullptr;
  const MetricRule* rule = spec.find_in(kRegressionMetrics);
  return rule ? rule : spec.find_in(confusion_metrics());
}

Measurement mean_of(const Scores& scores, const LabelledOutput& pair) {
  const Value mask = both_masks(pair.mask, scores.mask, pair.labels.dtype());
  return weighted_mean(scores.values, weigh(mask, pair.weights));
}

Measurement measure_resolved(const Spec& spec, LabelledOutput pair) {
  const Settings config = spec.config();
  if (const Accuracy* accuracy = spec.find_in(kAccuracies)) {
    return mean_of(accuracy->score(pair, config), pair);
  }
  if (const LossRule* loss = find_loss(spec)) {
    config.ignore({"reduction"});
    Scores scores = (*loss)(pair, config);
    // The class is a similarity. The function is the loss, which is its negative.
    const bool is_similarity = spec.name() == "CosineSimilarity";
    if (is_similarity) scores.values = -scores.values;
    Measurement measurement = mean_of(scores, pair);
    measurement.lower_is_better = !is_similarity;
    return measurement;
  }
  const MetricRule* rule = find_metric_class(spec);
  if (!rule) spec.fail_unknown("metric");
  if (pair.release.has(trait::kMasksConfusionMetrics)) {
    pair.weights = weigh(both_masks(pair.mask, {}, pair.labels.dtype()), pair.weights);
  }
  Measurement measurement = rule->measure(pair, config);
  measurement.lower_is_better = rule->name.starts_with("False") || rule->name.ends_with("Error");
  return measurement;
}

}  // namespace

Measurement for_each_part(Value sums, const std::function<std::vector<double>(Sums)>& each) {
  const auto mean = [each](Sums totals) {
    const std::vector<double> parts = each(totals);
    return ratio(std::reduce(parts.begin(), parts.end()), static_cast<double>(parts.size()));
  };
  const auto several = [each](Sums totals) {
    std::vector<double> parts = each(totals);
    if (parts.size() == 1) parts.clear();
    return parts;
  };
  return {.sums = sums, .result = mean, .each = several};
}

Measurement weighted_mean(Value values, Value weights) {
  const Value count =
      weights ? total(weigh(zeros_like(values) + 1, weights)) : element_count(values);
  return {stack({total(weigh(values, weights)), count}, 0),
          [](Sums sums) { return ratio(sums[0], sums[1]); }};
}

bool is_known_metric(const Spec& spec) {
  return spec.is_traced() || spec.key() == "crossentropy" || spec.find_in(kAccuracies) != nullptr ||
         find_loss(spec) != nullptr || find_metric_class(spec) != nullptr;
}

Measurement measure(const Spec& spec, const LabelledOutput& pair) {
  const Spec resolved = resolve_shorthand(spec, pair);
  Measurement measurement = measure_resolved(resolved, pair);
  resolved.config().reject_unread();
  return measurement;
}

std::string name_of_metric(const Spec& spec) {
  if (spec.config().has("name")) return spec.config().text("name");
  return spec.is_instance() ? to_snake_case(spec.name()) : spec.name();
}

}  // namespace trueshape::keras
