#include "check/samples/sample.h"

#include <cmath>

#include "check/samples/sample_maker.h"
#include "core/ops/array/gather.h"
#include "core/ops/control/scan.h"

namespace trueshape::checking {
namespace {

// The budget for covering the rows of tables: about a second of arithmetic, and 64 MB of tensors.
constexpr double kMostProducts = 2e10;
constexpr double kMostElements = 16e6;
constexpr int64_t kLargestBatch = 4096;
constexpr int64_t kLargestFreeSize = 1024;
constexpr int64_t kShortSize = 5;
constexpr size_t kMostThresholds = 4;
constexpr int64_t kMostSwitches = 3;

double count_elements(Value value) {
  if (value.is_opaque()) return 1;
  double count = 1;
  for (const Dim& size : value.shape()) count *= size.is_constant() ? size.value() : 1;
  return count;
}

// Roughly what one run costs.
struct Work {
  double products = 1;
  double elements = 1;

  void add(const Block& block, double times) {
    for (Node* node : block.nodes) {
      const auto* scan = node->as<ops::Scan>();
      const double steps = scan && scan->steps.is_constant() ? scan->steps.value() : 1;
      for (const Block& inner : node->blocks) add(inner, times * steps);
      if (node->output_info.empty() || node->output().is_constant()) continue;
      const Value result = node->output();
      elements += count_elements(result);
      products += times * count_elements(result) * weights_for_each_element(*node, result);
    }
  }

  static double weights_for_each_element(const Node& node, Value result) {
    double weights = 1;
    if (node.as<ops::Gather>() || result.is_opaque() || result.rank() == 0) return weights;
    for (const Value operand : node.inputs) {
      if (operand.is_constant()) weights = std::max(weights, count_elements(operand));
    }
    const Dim& features = result.dim(-1);
    return features.is_constant() ? std::max(1.0, weights / (features.value() + 0.5)) : 1;
  }
};

class SeriesGenerator {
 public:
  SeriesGenerator(const BoundModel& bound_model, const Sampling& sampling,
                  FunctionRef<bool(const SampleSeries&)> take)
      : bound_model_(bound_model),
        sampling_(sampling),
        take_(take),
        maker_(bound_model, sampling.other_model),
        usual_{.size = sampling.free_size},
        other_{.batch = 2, .size = (sampling.free_size * 2 / 3) | 1, .size_step = 3, .low = -1} {}

  void offer_all() {
    const Thresholds thresholds = find_thresholds(bound_model_.declared());
    // This throws if there can be no samples at all.
    maker_.follow(usual_);
    const bool has_padding = maker_.has_padding();
    if (!offer_next(1)) find_acceptable(usual_, thresholds);
    if (!offer(other_)) find_acceptable(other_, thresholds);
    if (has_padding) offer_padded();
    offer_other_ids();
    offer_switches();
    if (thresholds.has_branches) offer_branches(thresholds);
    if (!is_any_taken_) throw Error(*refusal_);
  }

 private:
  // Offers `count` samples of the maker's current recipe. Returns false if the model rejects them.
  bool offer_next(int64_t count) {
    if (is_over_) return true;
    try {
      SampleSeries series;
      while (std::ssize(series) < count) series.push_back(maker_.make());
      is_over_ = !take_(series);
      is_any_taken_ = true;
      return true;
    } catch (const Error& error) {
      if (!refusal_) refusal_ = error;
      return false;
    }
  }

  bool offer(const SampleRecipe& recipe) {
    if (!is_over_) maker_.follow(recipe);
    return offer_next(1);
  }

  static SampleRecipe within(SampleRecipe recipe, double low, double high) {
    recipe.low = low;
    recipe.high = high;
    return recipe;
  }

  static SampleRecipe just_above(const SampleRecipe& recipe, double threshold) {
    const double margin = std::max(1.0, std::abs(threshold)) / 8;
    return within(recipe, threshold + (margin / 8), threshold + margin);
  }

  // Changes `recipe` to one that the model takes, if there is any.
  void find_acceptable(SampleRecipe& recipe, const Thresholds& thresholds) {
    SampleRecipe plain = within(recipe, 0, 1);
    plain.is_plain = true;
    std::vector<SampleRecipe> candidates = {plain, within(recipe, 1, 3), within(recipe, 0, 256)};
    if (recipe.low < 0)
      candidates.insert(candidates.begin(), within(recipe, usual_.low, usual_.high));
    for (const double threshold : thresholds.of_assertions | std::views::take(kMostThresholds)) {
      candidates.push_back(just_above(recipe, threshold));
      candidates.push_back(within(recipe, threshold - 2, threshold - 1));
    }
    // A table of positions limits the length of a sequence, and no requirement says so.
    candidates.push_back(recipe);
    candidates.back().size = kShortSize;
    const auto taken = std::ranges::find_if(
        candidates, [&](const SampleRecipe& candidate) { return offer(candidate); });
    if (taken != candidates.end()) recipe = *taken;
  }

  void offer_padded() {
    SampleRecipe recipe = usual_;
    recipe.batch = 3;
    recipe.is_padded = true;
    maker_.follow(recipe);
    // With a fixed batch, the three kinds of padding take three samples.
    offer_next(has_free_batch() ? 1 : 3);
  }

  bool has_free_batch() const {
    return std::ranges::any_of(bound_model_.declared().inputs(), [](const Input& input) {
      return input.value.rank() > 0 && !input.value.dim(0).is_constant();
    });
  }

  void offer_other_ids() {
    if (is_over_ || maker_.samples_left() == 0) return;
    maker_.follow(usual_);
    Work work;
    work.add(maker_.program().graph().main(), 1);
    double kept = 1;
    for (const Input& input : maker_.program().inputs()) kept += count_elements(input.value);
    for (const Port& output : maker_.program().outputs()) kept += count_elements(output.value);
    const auto affordable =
        static_cast<int64_t>(std::min(kMostProducts / work.products, kMostElements / kept));
    int64_t count = std::min(maker_.samples_left(), affordable);
    if (count > 1 && has_free_batch()) {
      SampleRecipe recipe = usual_;
      recipe.batch = std::clamp<int64_t>(std::llround(kMostElements / work.elements), 1,
                                         std::min(count, kLargestBatch));
      const int64_t left_singly = maker_.samples_left();
      maker_.follow(recipe);
      // The model's requirements may change the batch size, so keep the affordable fraction of the
      // samples left rather than their count.
      count = ((maker_.samples_left() * count) + left_singly - 1) / left_singly;
    }
    if (count > 0) offer_next(std::min(count, sampling_.longest_series));
  }

  void offer_switches() {
    const int64_t count = std::min<int64_t>(
        std::ranges::count_if(bound_model_.declared().inputs(), is_switch), kMostSwitches);
    SampleRecipe recipe = other_;
    for (recipe.switches = 1; recipe.switches < 1U << count; ++recipe.switches) offer(recipe);
  }

  // Tries values and sizes on both sides of each threshold. A branch usually tests a sum, a mean or
  // an extreme of the input, or one of its sizes.
  void offer_branches(const Thresholds& thresholds) {
    double far = 1;
    for (const double threshold : thresholds.of_branches | std::views::take(kMostThresholds)) {
      offer(just_above(usual_, threshold));
      far = std::max(far, std::abs(threshold) + 1);
    }
    if (!thresholds.of_branches.empty()) {
      offer(within(usual_, far, 4 * far));
      offer(within(usual_, -4 * far, -far));
      offer(within(usual_, 0, 0));
    }
    for (const int64_t threshold : thresholds.of_sizes | std::views::take(kMostThresholds)) {
      for (const int64_t size : {threshold - 1, threshold, threshold + 1}) {
        if (size < 1 || size > kLargestFreeSize) continue;
        SampleRecipe recipe = usual_;
        recipe.size = size;
        offer(recipe);
        recipe = usual_;
        recipe.batch = size;
        if (size > 2 && size <= sampling_.free_size + 1) offer(recipe);
      }
    }
  }

  const BoundModel& bound_model_;
  const Sampling& sampling_;
  FunctionRef<bool(const SampleSeries&)> take_;
  SampleMaker maker_;
  SampleRecipe usual_;
  SampleRecipe other_;
  bool is_over_ = false;
  bool is_any_taken_ = false;
  std::optional<Error> refusal_;
};

}  // namespace

Sample sample_data(const BoundModel& bound_model, int64_t free_size) {
  SampleMaker maker(bound_model, nullptr);
  maker.follow({.size = free_size});
  return maker.make();
}

void for_each_series(const BoundModel& bound_model, const Sampling& sampling,
                     FunctionRef<bool(const SampleSeries&)> take) {
  SeriesGenerator(bound_model, sampling, take).offer_all();
}

}  // namespace trueshape::checking
