#include "train/objective/confusion.h"

#include <array>
#include <cmath>

#include "core/ops/array/sort.h"
#include "core/ops/math/segment.h"

namespace trueshape::keras {
namespace {

using namespace ops;

// The true and false positives and negatives at one threshold, or for one class.
struct Counts {
  double hits = 0;
  double false_alarms = 0;
  double misses = 0;
  double rejections = 0;

  double alarms() const { return hits + false_alarms; }
  double precision() const { return ratio(hits, alarms()); }
  double recall() const { return ratio(hits, hits + misses); }
  double fallout() const { return ratio(false_alarms, false_alarms + rejections); }
  double specificity() const { return ratio(rejections, false_alarms + rejections); }
};
using Curve = std::vector<Counts>;

// How often each pair of whole numbers occurs, as [rows, columns]. A negative row is left out.
Value cross_table(Value row, Value column, int64_t rows, int64_t columns, Value weights) {
  const Value ids = select(less(row, 0), -1, row * columns + column);
  const Value amounts = weigh(zeros_like(ids) + 1, weights);
  return segment(Reduce::Function::kSum, amounts, cast(ids, DType::kInt64), rows * columns);
}

// Counts the samples by label and by `passed`, which says how many of the `thresholds` ascending
// thresholds each prediction exceeds.
Value threshold_table(const LabelledOutput& pair, Value passed, int64_t thresholds) {
  const Value is_positive = cast(not_equal(pair.labels, 0), passed.dtype());
  return cross_table(is_positive, passed, 2, thresholds + 1, pair.weights);
}

Curve curve_of(Sums table) {
  const int64_t thresholds = std::ssize(table) / 2 - 1;
  Curve curve(thresholds);
  for (int64_t t = 0; t < thresholds; ++t) {
    for (int64_t bin = 0; bin <= thresholds; ++bin) {
      (bin > t ? curve[t].false_alarms : curve[t].rejections) += table[bin];
      (bin > t ? curve[t].hits : curve[t].misses) += table[thresholds + 1 + bin];
    }
  }
  return curve;
}

LabelledOutput of_chosen_class(LabelledOutput pair, const Settings& config) {
  pair = match_ranks(pair);
  require_label_shape(pair.labels, pair.predictions.shape());
  if (config.has("top_k")) {
    const Value least = take(top_k(pair.predictions, config.size("top_k")).values, -1, -1);
    pair.predictions = select(less(pair.predictions, expand_dims(least, -1)), -1, pair.predictions);
  }
  if (config.has("class_id")) {
    pair.labels = take(pair.labels, -1, config.integer("class_id"));
    pair.predictions = take(pair.predictions, -1, config.integer("class_id"));
  }
  return pair;
}

template <auto Figure>
Measurement at_thresholds(const LabelledOutput& given, const Settings& config) {
  const LabelledOutput pair = of_chosen_class(given, config);
  const Json& stated = config["thresholds"];
  Json::Array thresholds = stated.is_array() ? stated.as_array() : Json::Array{stated};
  if (stated.is_null()) thresholds = {config.has("top_k") ? -0.5 : 0.5};
  Value passed = zeros_like(pair.predictions);
  std::vector<double> levels;
  for (const Json& threshold : thresholds) {
    levels.push_back(threshold.as_number());
    passed = passed + cast(greater(pair.predictions, levels.back()), passed.dtype());
  }
  return for_each_part(threshold_table(pair, passed, std::ssize(levels)), [levels](Sums table) {
    const Curve curve = curve_of(table);
    std::vector<double> figures;
    for (const double level : levels) {
      const auto place = std::ranges::count_if(levels, [&](double other) { return other < level; });
      figures.push_back(std::invoke(Figure, curve[place]));
    }
    return figures;
  });
}

// Measures a curve at thresholds that are spread evenly from 0 to 1. Every prediction counts as
// exceeding the first `always` thresholds.
Measurement over_unit_interval(const LabelledOutput& pair, const Settings& config, double always,
                               const std::function<double(const Curve&)>& result) {
  constexpr int64_t kMostThresholds = 10'000;
  const int64_t count = config.size("num_thresholds", 200);
  if (count < 2 || count > kMostThresholds) config.reject("num_thresholds");
  const Value passed = ceil(pair.predictions * (count - 1));
  const Value bins = select(greater(passed, always), minimum(passed, count - 1), always);
  return {threshold_table(pair, bins, count), [=](Sums table) { return result(curve_of(table)); }};
}

// The area between two points of a precision-recall curve. Following Davis and Goadrich, true
// positives are taken to grow linearly with predicted positives.
double precision_recall_area(const Counts& low, const Counts& high) {
  const double slope = ratio(low.hits - high.hits, low.alarms() - high.alarms());
  const double intercept = high.hits - slope * high.alarms();
  const double growth = high.alarms() > 0 ? low.alarms() / high.alarms() : 1;
  return ratio(slope * (low.hits - high.hits + intercept * std::log(growth)),
               high.hits + high.misses);
}

Measurement area_under_curve(const LabelledOutput& given, const Settings& config) {
  LabelledOutput pair = of_chosen_class(given, config);
  if (config.flag("from_logits")) pair.predictions = sigmoid(pair.predictions);
  const std::string kind = config.text("curve", "ROC");
  if (kind != "ROC" && kind != "PR") config.reject("curve");
  if (config.text("summation_method", "interpolation") != "interpolation") {
    config.reject("summation_method");
  }
  return over_unit_interval(pair, config, 1, [is_roc = kind == "ROC"](const Curve& curve) {
    double area = 0;
    for (size_t t = 0; t + 1 < curve.size(); ++t) {
      const Counts& low = curve[t];
      const Counts& high = curve[t + 1];
      area += is_roc ? (low.fallout() - high.fallout()) * (low.recall() + high.recall()) / 2
                     : precision_recall_area(low, high);
    }
    return area;
  });
}

// The best `figure` among the thresholds at which `held` reaches the setting `key`.
Measurement best_where(const LabelledOutput& pair, const Settings& config, std::string_view key,
                       double (Counts::*held)() const, double (Counts::*figure)() const) {
  const auto least = static_cast<float>(config.number(key));
  return over_unit_interval(of_chosen_class(pair, config), config, 0, [=](const Curve& curve) {
    double best = 0;
    for (const Counts& counts : curve) {
      if (static_cast<float>((counts.*held)()) >= least) best = std::max(best, (counts.*figure)());
    }
    return best;
  });
}

Measurement f_score(const LabelledOutput& pair, const Settings& config) {
  const Value p = pair.predictions;
  require_rank(p, 2, "the predictions");
  require_label_shape(pair.labels, p.shape());
  const std::string average = config.text("average", "");
  const Value threshold = config.has("threshold") ? scalar_like(p, config.number("threshold"))
                                                  : reduce(Reduce::Function::kMax, p, {1}, true);
  const Value chosen = cast(
      config.has("threshold") ? greater(p, threshold) : greater_equal(p, threshold), p.dtype());
  Values columns;
  for (const Value term : {chosen * pair.labels, chosen, pair.labels}) {
    columns.push_back(sum(weigh(term, pair.weights), average == "micro" ? Axes{0, 1} : Axes{0}));
  }
  const double beta = config.number("beta", 1);
  const auto score_of = [beta](Sums sums) {
    return ratio((1 + beta * beta) * sums[0], beta * beta * sums[2] + sums[1]);
  };
  if (average.empty()) {
    return for_each_part(stack(columns, -1), [score_of](Sums sums) {
      std::vector<double> scores;
      for (; !sums.empty(); sums = sums.subspan(3)) scores.push_back(score_of(sums));
      return scores;
    });
  }
  return {stack(columns, -1), [score_of, by_support = average == "weighted"](Sums sums) {
            double score = 0;
            double weight = 0;
            for (; !sums.empty(); sums = sums.subspan(3)) {
              const double share = by_support ? sums[2] : 1;
              score += share * score_of(sums);
              weight += share;
            }
            return ratio(score, weight);
          }};
}

// Intersection over union, averaged over those of the chosen classes that occur. Labels and
// predictions are class numbers.
Measurement overlap(LabelledOutput pair, int64_t classes, const Settings& config) {
  constexpr int64_t kMostClasses = 4096;
  if (classes > kMostClasses) config.reject("num_classes");
  if (product(pair.labels.shape()) != product(pair.predictions.shape())) {
    require_label_shape(pair.labels, pair.predictions.shape());
  }
  const Value truth = floor(reshape(pair.labels, pair.predictions.shape()));
  const Value guess = floor(pair.predictions);
  Value counts = logical_and(less(maximum(truth, guess), classes), greater_equal(guess, 0));
  if (config.has("ignore_class")) {
    counts = logical_and(counts, not_equal(truth, config.number("ignore_class")));
  }
  const Axes chosen =
      config.has("target_class_ids") ? config.integers("target_class_ids") : axis_range(0, classes);
  for (const int64_t id : chosen) require_index(id, classes);
  return {cross_table(select(counts, truth, -1), guess, classes, classes, pair.weights),
          [=](Sums table) {
            double overlaps = 0;
            double present = 0;
            for (const int64_t c : chosen) {
              double either = -table[c * classes + c];
              for (int64_t other = 0; other < classes; ++other) {
                either += table[c * classes + other] + table[other * classes + c];
              }
              overlaps += ratio(table[c * classes + c], either);
              present += either > 0 ? 1 : 0;
            }
            return ratio(overlaps, present);
          }};
}

template <bool kOneHot>
Measurement class_overlap(const LabelledOutput& given, const Settings& config) {
  LabelledOutput pair = given;
  const int64_t axis = config.integer("axis", -1);
  const auto best = [&](Value x) { return cast(argmax(x, axis), x.dtype()); };
  if (!config.flag("sparse_y_true", !kOneHot)) pair.labels = best(pair.labels);
  if (!config.flag("sparse_y_pred", !kOneHot)) pair.predictions = best(pair.predictions);
  return overlap(pair, config.size("num_classes"), config);
}

Measurement binary_overlap(const LabelledOutput& given, const Settings& config) {
  LabelledOutput pair = given;
  pair.predictions =
      cast(greater_equal(pair.predictions, config.number("threshold", 0.5)), pair.labels.dtype());
  return overlap(pair, 2, config);
}

using Pair = const LabelledOutput&;
using Config = const Settings&;

constexpr auto kConfusionMetrics = std::to_array<MetricRule>({
    {"AUC", area_under_curve},
    {"BinaryIoU", binary_overlap},
    {"F1Score", f_score},
    {"FBetaScore", f_score},
    {"FalseNegatives", at_thresholds<&Counts::misses>},
    {"FalsePositives", at_thresholds<&Counts::false_alarms>},
    {"IoU", class_overlap<false>},
    {"MeanIoU", class_overlap<false>},
    {"OneHotIoU", class_overlap<true>},
    {"OneHotMeanIoU", class_overlap<true>},
    {"Precision", at_thresholds<&Counts::precision>},
    {"PrecisionAtRecall",
     [](Pair p, Config c) {
       return best_where(p, c, "recall", &Counts::recall, &Counts::precision);
     }},
    {"Recall", at_thresholds<&Counts::recall>},
    {"RecallAtPrecision",
     [](Pair p, Config c) {
       return best_where(p, c, "precision", &Counts::precision, &Counts::recall);
     }},
    {"SensitivityAtSpecificity",
     [](Pair p, Config c) {
       return best_where(p, c, "specificity", &Counts::specificity, &Counts::recall);
     }},
    {"SpecificityAtSensitivity",
     [](Pair p, Config c) {
       return best_where(p, c, "sensitivity", &Counts::recall, &Counts::specificity);
     }},
    {"TrueNegatives", at_thresholds<&Counts::rejections>},
    {"TruePositives", at_thresholds<&Counts::hits>},
});

}  // namespace

std::span<const MetricRule> confusion_metrics() { return kConfusionMetrics; }

}  // namespace trueshape::keras
