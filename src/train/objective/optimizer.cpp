#include "train/objective/optimizer.h"

#include <array>

#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

// A setting of one of TensorFlow.js's optimizers, and what Keras calls it.
struct TfjsSetting {
  std::string_view optimizer;
  std::string_view own;
  std::string_view keras;
  double usual = 0;
};

constexpr auto kTfjsSettings = std::to_array<TfjsSetting>({
    {"Adadelta", "rho", "rho", 0.95},
    {"Adadelta", "epsilon", "epsilon", kEpsilon},
    {"Adagrad", "initialAccumulatorValue", "initial_accumulator_value", 0.1},
    {"Adam", "beta1", "beta_1", 0.9},
    {"Adam", "beta2", "beta_2", 0.999},
    {"Adam", "epsilon", "epsilon", kEpsilon},
    {"Adamax", "beta1", "beta_1", 0.9},
    {"Adamax", "beta2", "beta_2", 0.999},
    {"Adamax", "epsilon", "epsilon", kEpsilon},
    {"Adamax", "decay", "decay"},
    {"Momentum", "momentum", "momentum"},
    {"Momentum", "useNesterov", "nesterov"},
    {"RMSProp", "decay", "rho", 0.9},
    {"RMSProp", "momentum", "momentum"},
    {"RMSProp", "epsilon", "epsilon", kEpsilon},
    {"RMSProp", "centered", "centered"},
});

LossScaling scaling_of_wrapper(const Json& description) {
  constexpr double kUsualScale = 1 << 15;
  constexpr int64_t kUsualGrowthSteps = 2000;
  Settings::Keys asked;
  const Settings config(description["config"], asked);
  return {
      config.number("initial_scale", kUsualScale),
      config.flag("dynamic", true) ? config.size("dynamic_growth_steps", kUsualGrowthSteps) : 0};
}

Json from_tfjs(const Json& description) {
  const std::string& name = description.at("class_name").as_string();
  Json config = Json::Object{{"learning_rate", description["config"]["learningRate"]}};
  for (const TfjsSetting& setting : kTfjsSettings) {
    if (setting.optimizer == name)
      config.member(setting.keras) = description["config"][setting.own];
  }
  return Json::Object{{"class_name", name == "Momentum" ? "SGD" : name}, {"config", config}};
}

// Converts Keras's settings to TensorFlow.js's. Returns null if one of them has no counterpart.
Json to_tfjs(std::string_view name, Json config) {
  if (name == "RMSprop") name = "RMSProp";
  if (name == "SGD" && config.contains("momentum")) name = "Momentum";
  Json own = Json::Object{{"learningRate", config["learning_rate"]}};
  for (const TfjsSetting& setting : kTfjsSettings) {
    if (setting.optimizer != name) continue;
    const bool is_flag = setting.keras == "nesterov" || setting.keras == "centered";
    const Json usual = is_flag ? Json(false) : Json(setting.usual);
    own.member(setting.own) = config.contains(setting.keras) ? config[setting.keras] : usual;
    config.erase(setting.keras);
  }
  if (config.as_object().size() > 1 || !own["learningRate"].is_number()) return {};
  return Json::Object{{"class_name", name}, {"config", own}};
}

Json instance_in(std::string_view module, std::string_view name, const Json& config) {
  return Json::Object{
      {"module", module}, {"class_name", name}, {"config", config}, {"registered_name", nullptr}};
}

}  // namespace

std::string slot_key(std::string_view slot, std::string_view weight) {
  return fmt::format("optimizer/{}/{}", slot, weight);
}

Optimizer::Optimizer(const Json& description, Generation generation)
    : family_(optimizer_family_of(without_loss_scaling(description), generation)),
      spec_(family_ == OptimizerFamily::kTfjs ? from_tfjs(description)
                                              : without_loss_scaling(description)),
      rule_(find_update_rule(spec_)) {
  if (!rule_) spec_.fail_unknown("optimizer");
  const Settings settings = config();
  settings.ignore({"learning_rate", "is_legacy_optimizer", "jit_compile"});
  const double fixed_scale = settings.number("loss_scale_factor", 1);
  loss_scaling_ =
      scales_loss(description) ? scaling_of_wrapper(description) : LossScaling{fixed_scale};
  if (!(loss_scaling_.initial > 0)) {
    fail(Code::kBadFile, "the optimizer scales the loss by {}", loss_scaling_.initial);
  }
  const std::string_view key = settings.has("lr") ? "lr" : "learning_rate";
  rate_ = is_description(settings[key]) ? settings[key] : settings.number(key, rule_->default_rate);
}

SlotGroups Optimizer::slots() const {
  SlotGroups groups = rule_->slots(config(), family_);
  if (accumulation_steps() > 1) groups.insert(groups.begin(), {SlotRule{kAccumulatorSlot}});
  if (averages_weights()) groups.insert(groups.begin(), {SlotRule{kAverageSlot}});
  // The older optimizers, except Ftrl, store one kind of slot for all weights before the next kind.
  if (family_ >= OptimizerFamily::kKeras2 || rule_->name == "Ftrl") return groups;
  SlotGroups one_by_one;
  for (const std::vector<SlotRule>& group : groups) {
    for (const SlotRule& slot : group) one_by_one.push_back({slot});
  }
  return one_by_one;
}

std::optional<Extents> Optimizer::slot_extents(const SlotRule& slot, std::string_view weight,
                                               Extents extents) const {
  using enum SlotRule::Form;
  if (slot.form == kOutsideMuon && suits_muon(weight, extents)) return std::nullopt;
  if (slot.form != kRows && slot.form != kColumns) return extents;
  // A weight with fewer than two axes has no row or column slots. Keras 3 saves scalars instead.
  if (extents.size() < 2)
    return family_ == OptimizerFamily::kKeras3 ? Extents() : std::optional<Extents>();
  extents.erase(extents.end() - (slot.form == kRows ? 1 : 2));
  return extents;
}

bool Optimizer::suits_muon(std::string_view weight, const Extents& extents) const {
  if (rule_->name != "Muon") return false;
  const bool is_embedding = Spec::key_of(weight).find("embedding") != std::string::npos;
  return !(config().flag("exclude_embeddings", true) && is_embedding) && extents.size() == 2;
}

bool scales_loss(const Json& description) {
  return description["config"].contains("inner_optimizer");
}

Json without_loss_scaling(const Json& description) {
  return scales_loss(description) ? description["config"]["inner_optimizer"] : description;
}

OptimizerFamily optimizer_family_of(const Json& description, Generation generation) {
  const Json& config = description["config"];
  if (config.contains("learningRate")) return OptimizerFamily::kTfjs;
  if (generation == Generation::kKeras3) return OptimizerFamily::kKeras3;
  const bool is_new = description.is_string() || config["is_legacy_optimizer"] == Json(false);
  return is_new ? OptimizerFamily::kKeras2 : OptimizerFamily::kLegacy;
}

Json with_learning_rate(Json description, double rate) {
  if (description.is_string()) description = Json::Object{{"class_name", description}};
  Json& config = description.member("config");
  if (config.contains("inner_optimizer")) {
    config.member("inner_optimizer") = with_learning_rate(config["inner_optimizer"], rate);
  } else if (config.contains("learningRate")) {
    config.member("learningRate") = rate;
  } else {
    config.member(config.contains("lr") ? "lr" : "learning_rate") = rate;
  }
  return description;
}

Json spell_optimizer(const Json& wanted, OptimizerFamily family, WeightKeys keys) {
  const Optimizer optimizer(wanted, Generation::kKeras3);
  if (optimizer.family() == OptimizerFamily::kTfjs) {
    return family == OptimizerFamily::kTfjs ? wanted
                                            : spell_optimizer(from_tfjs(wanted), family, keys);
  }
  const UpdateRule& rule = optimizer.rule();
  Json config = without_loss_scaling(wanted)["config"];
  const Json& rate = optimizer.rate();
  config.member("learning_rate") =
      optimizer.has_schedule() && !Spec(rate).is_traced()
          ? instance_in("keras.optimizers.schedules", Spec(rate).name(), rate["config"])
          : rate;
  config.erase("lr");
  if (family == OptimizerFamily::kTfjs && rule.since == family) {
    if (const Json own = to_tfjs(rule.name, config); !own.is_null()) return own;
  }
  const bool is_legacy = rule.since <= OptimizerFamily::kLegacy &&
                         !config.contains("weight_decay") &&
                         (family == OptimizerFamily::kLegacy || config.contains("decay") ||
                          config["is_legacy_optimizer"] == Json(true));
  config.erase("is_legacy_optimizer");
  const bool is_keras2 = family != OptimizerFamily::kKeras3 && !is_legacy;
  if (is_keras2) config.member("is_legacy_optimizer") = false;
  if (keys == WeightKeys::kByPath) {
    const bool is_shelved = is_legacy && family != OptimizerFamily::kKeras3;
    return instance_in(is_shelved ? "keras.optimizers.legacy" : "keras.optimizers", rule.name,
                       config);
  }
  return Json::Object{{"class_name", fmt::format("{}{}", is_keras2 ? "Custom>" : "", rule.name)},
                      {"config", config}};
}

}  // namespace trueshape::keras
