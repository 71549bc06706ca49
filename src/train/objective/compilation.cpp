#include "train/objective/compilation.h"

#include <cstdlib>

#include "core/base/places.h"
#include "core/base/suggest.h"
#include "train/objective/loss_scale.h"
#include "train/objective/losses.h"
#include "train/objective/stored_names.h"

namespace trueshape::keras {
namespace {

bool is_dictionary(const Json& json) { return json.is_object() && !is_description(json); }

void flatten_into(const Json& nested, Json::Array& leaves) {
  const Json& json = unwrapped(nested);
  if (json.is_array()) {
    for (const Json& item : json.as_array()) flatten_into(item, leaves);
  } else if (is_dictionary(json)) {
    for (const auto& [key, item] : json.as_object()) flatten_into(item, leaves);
  } else if (!json.is_null()) {
    leaves.push_back(json);
  }
}

Json::Array flatten(const Json& nested) {
  Json::Array leaves;
  flatten_into(nested, leaves);
  return leaves;
}

Json map_leaves(Json nested, FunctionRef<Json(const Json&)> change) {
  if (nested["class_name"] == Json("__tuple__")) nested = Json(unwrapped(nested));
  if (nested.is_array()) {
    for (Json& item : nested.as_array()) item = map_leaves(item, change);
  } else if (is_dictionary(nested)) {
    for (auto& [key, item] : nested.as_object()) item = map_leaves(item, change);
  } else if (!nested.is_null()) {
    return change(nested);
  }
  return nested;
}

// Returns each output's part of a setting: its entry in a list or a dictionary, or else the whole.
Json::Array shares_of(const Json& setting, std::span<const Port> outputs) {
  const Json& json = unwrapped(setting);
  if (is_dictionary(json)) {
    const NameIndex keys(json.as_object(), &Json::Object::value_type::first);
    Json::Array shares;
    for (const Port& output : outputs) {
      const std::optional<size_t> key = keys.find(output);
      shares.push_back(key ? json.as_object()[*key].second : Json());
    }
    return shares;
  }
  if (!json.is_array()) return Json::Array(outputs.size(), json);
  if (json.as_array().size() != outputs.size()) {
    throw Error(about_option(
        OptionId::kLoss,
        {.code = Code::kLossSetting,
         .message = fmt::format("there are losses or loss weights for {}, but the model has {}",
                                count_of(std::ssize(json.as_array()), "output"), outputs.size()),
         .suggestions = {
             suggest("with {}, give one loss for all outputs, or a list with one for each",
                     action::SetOption{OptionId::kLoss})}}));
  }
  return json.as_array();
}

Json::Array shares_of_metrics(const Json& setting, std::span<const Port> outputs,
                              const Release& release) {
  const Json& json = unwrapped(setting);
  const bool is_one_each =
      json.is_array() && json.as_array().size() == outputs.size() &&
      (release.has(trait::kSharesMetricsOut) || flatten(json) != json.as_array());
  if (is_one_each || is_dictionary(json)) return shares_of(json, outputs);
  return Json::Array(outputs.size(), json);
}

// Restores plain "accuracy". An .h5 file records which kind of accuracy suited the labels when it
// was saved, and the labels may have changed since.
Json with_plain_accuracy(const Json& metrics) {
  return map_leaves(metrics, [](const Json& metric) {
    const Json& config = metric["config"];
    if (!config["fn"].is_string() || !config["name"].is_string()) return metric;
    const std::string& name = config["name"].as_string();
    const std::string& function = config["fn"].as_string();
    if (!function.ends_with("_accuracy") || name.ends_with(function)) return metric;
    return name.ends_with("accuracy") ? "accuracy" : name.ends_with("acc") ? "acc" : metric;
  });
}

std::string_view optimizer_key(const Document& document) {
  return document.keys == WeightKeys::kByPath ? "optimizer" : "optimizer_config";
}

}  // namespace

Compilation read_compilation(const Document& document) {
  const Json& stored = document.compile;
  const Release release(document);
  const auto identified = [&](const Json& nested, Usage usage) {
    return map_leaves(
        nested, [&](const Json& leaf) { return identify(leaf, usage, release, document.keys); });
  };
  const Json& optimizer = stored[stored.contains("optimizer") ? "optimizer" : "optimizer_config"];
  return {.release = release,
          .optimizer = with_implied_scaling(optimizer, document),
          .loss = identified(stored["loss"], Usage::kLoss),
          .loss_weights = stored["loss_weights"],
          .metrics = identified(with_plain_accuracy(stored["metrics"]), Usage::kMetric),
          .weighted_metrics =
              identified(with_plain_accuracy(stored["weighted_metrics"]), Usage::kMetric)};
}

std::vector<TrainingTarget> training_targets_of(const Compilation& compilation,
                                                std::span<const Port> outputs) {
  const Json::Array losses = shares_of(compilation.loss, outputs);
  if (std::ranges::all_of(losses, &Json::is_null)) return {};
  const Json::Array weights = shares_of(compilation.loss_weights, outputs);
  const Json::Array metrics = shares_of_metrics(compilation.metrics, outputs, compilation.release);
  const Json::Array weighted_metrics =
      shares_of_metrics(compilation.weighted_metrics, outputs, compilation.release);
  std::vector<TrainingTarget> targets;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (losses[i].is_null()) continue;
    targets.push_back({i, losses[i], weights[i].is_null() ? 1 : weights[i].as_number(),
                       flatten(metrics[i]), flatten(weighted_metrics[i])});
  }
  return targets;
}

OptimizerFamily native_optimizer_family(const Document& document) {
  if (document.generation == Generation::kTfjs) return OptimizerFamily::kTfjs;
  if (document.generation == Generation::kKeras3) return OptimizerFamily::kKeras3;
  return Release(document).has(trait::kDefaultsToLegacyOptimizers) ? OptimizerFamily::kLegacy
                                                                   : OptimizerFamily::kKeras2;
}

Json spell_loss(const Json& wanted, WeightKeys keys) {
  return map_leaves(wanted, [keys](const Json& loss) -> Json {
    const Spec spec(loss);
    const LossRule* rule = find_loss(spec);
    if (!rule) return loss;
    if (!spec.is_instance()) return rule->name;
    Json instance = loss;
    if (instance["config"].is_null()) instance.member("config") = Json::Object();
    if (keys != WeightKeys::kByPath) return instance;
    instance.member("module") = "keras.losses";
    instance.member("registered_name") = nullptr;
    return instance;
  });
}

void for_each_spec(const Json& nested, FunctionRef<void(const Spec&)> visit) {
  for (const Json& leaf : flatten(nested)) visit(Spec(leaf));
}

bool can_store(const Document& document, const Compilation& compilation) {
  const Compilation stored = read_compilation(document);
  const bool is_tfjs = document.generation == Generation::kTfjs;
  const auto is_loadable = [&](const Json& loss) {
    if (Spec(loss).is_traced()) return !is_tfjs && !Spec(loss).annotation().contains("unsaveable");
    const LossRule* rule = find_loss(Spec(loss));
    return rule && rule->exists_in(stored.release) && (loss.is_string() || !is_tfjs);
  };
  if (compilation.loss != stored.loss &&
      !std::ranges::all_of(flatten(compilation.loss), is_loadable)) {
    return false;
  }
  const Optimizer optimizer(compilation.optimizer, document.generation);
  if (is_tfjs) return optimizer.family() == OptimizerFamily::kTfjs;
  return optimizer.rule().since != OptimizerFamily::kKeras3 ||
         document.generation == Generation::kKeras3;
}

void store_compilation(Document& document, const Compilation& compilation) {
  Json& stored = document.compile;
  if (stored.is_null()) {
    stored = Json::Object{{"loss", {}}, {"metrics", {}}, {"loss_weights", {}}};
    // Keras up to 2.3 requires this key.
    if (native_optimizer_family(document) == OptimizerFamily::kLegacy)
      stored.member("sample_weight_mode");
  } else if (stored["loss"] != compilation.loss) {
    for (const char* key : {"metrics", "weighted_metrics"}) {
      if (stored.contains(key)) stored.member(key) = with_plain_accuracy(stored[key]);
    }
  }
  if (compilation.loss != read_compilation(document).loss) stored.member("loss") = compilation.loss;
  if (compilation.optimizer.is_null()) return;
  const bool is_implied = document.keys == WeightKeys::kByPath &&
                          !Release(document).has(trait::kLoadsLossScaleOptimizer) &&
                          !scales_loss(stored["optimizer"]);
  stored.member(optimizer_key(document)) =
      is_implied ? without_loss_scaling(compilation.optimizer) : compilation.optimizer;
}

}  // namespace trueshape::keras
