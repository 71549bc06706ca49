#include "train/objective/stored_names.h"

#include <algorithm>
#include <cctype>

#include "train/objective/losses.h"

namespace trueshape::keras {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view name, Names names) { return std::ranges::count(names, name) > 0; }

bool is_shorthand(std::string_view name) {
  return is_one_of(name, {"acc", "bce", "ce", "crossentropy", "kld", "mae", "mape", "mse", "msle"});
}

bool is_former_name(std::string_view name, const Release& release) {
  if (name == "huber_loss") return release.has(trait::kCallsHuberHuberLoss);
  return release.has(trait::kKnowsFormerLossNames) &&
         is_one_of(name, {"cosine", "cosine_proximity", "kullback_leibler_divergence", "logcosh"});
}

bool is_metric_class_in_snake_case(std::string_view name) {
  return is_one_of(name, {"auc", "binary_io_u", "f1_score", "f_beta_score", "false_negatives",
                          "false_positives", "log_cosh_error", "precision", "r2_score", "recall",
                          "root_mean_squared_error", "true_negatives", "true_positives"});
}

// Classes and TensorFlow.js's functions have such names.
bool is_camel_case(std::string_view name) {
  return name.find('_') == std::string_view::npos &&
         std::ranges::any_of(name, [](unsigned char letter) { return std::isupper(letter) != 0; });
}

bool would_find(const Spec& spec, Usage usage, const Release& release) {
  const std::string& name = spec.name();
  if (const LossRule* loss = find_loss(spec)) {
    // The losses that came with Keras 3 are not among its metrics.
    const bool is_new = !loss->exists_in(Release(Generation::kKeras2));
    if (!loss->exists_in(release) || (is_new && usage == Usage::kMetric)) return false;
    if (name == loss->name) return true;
  }
  if (spec.is_instance() || is_camel_case(name) || is_shorthand(name)) return true;
  if (usage == Usage::kMetric && name.ends_with("accuracy")) return true;
  return is_former_name(name, release) || (release.has(trait::kFindsMetricClassesInSnakeCase) &&
                                           is_metric_class_in_snake_case(name));
}

// Whether it is clear whose function this is. That is so if the file names the module, or holds a
// string that the user passed to Keras.
bool is_certain(const Json& stored, WeightKeys keys) {
  if (stored.is_string()) return keys == WeightKeys::kByPath;
  const Json& function = stored["config"]["fn"];
  if (!function.is_null()) return function.is_object() && is_certain(function, keys);
  return stored["module"].is_string() && stored["module"] != Json("builtins");
}

}  // namespace

Json identify(const Json& stored, Usage usage, const Release& release, WeightKeys keys) {
  const bool is_well_formed = stored.is_string() || is_description(stored);
  if (!is_well_formed || release.generation() == Generation::kTfjs || is_certain(stored, keys))
    return stored;
  const Spec spec(stored);
  if (spec.key().empty() || would_find(spec, usage, release)) return stored;
  return Json::Object{
      {"class_name", "function"}, {"config", spec.name()}, {"registered_name", spec.name()}};
}

bool is_often_redefined(const Spec& spec) {
  return !spec.is_instance() && !spec.key().empty() &&
         (is_one_of(spec.name(), {"dice", "tversky"}) ||
          is_metric_class_in_snake_case(spec.name()));
}

}  // namespace trueshape::keras
