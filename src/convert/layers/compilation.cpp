#include "convert/layers/compilation.h"

#include "convert/layers/settings.h"
#include "frontends/keras/lower.h"
#include "train/objective/compilation.h"
#include "train/objective/losses.h"
#include "train/objective/optimizer.h"
#include "train/objective/saved_state.h"

namespace trueshape::converting {
namespace {

using keras::Document;
using keras::Spec;

// The names of a metric or a loss in Keras and in TensorFlow.js. The Keras name is the long form,
// since Keras 3 cannot resolve an abbreviation in an .h5 file.
struct Spelling {
  std::string_view keras;
  std::string_view tfjs;
};

constexpr auto kMetrics = std::to_array<Spelling>({
    {"accuracy", "accuracy"},
    {"binary_accuracy", "binary_accuracy"},
    {"categorical_accuracy", "categorical_accuracy"},
    {"categorical_crossentropy", "categorical_crossentropy"},
    {"mean_absolute_error", "mae"},
    {"mean_absolute_percentage_error", "mape"},
    {"mean_squared_error", "mse"},
    {"sparse_categorical_accuracy", "accuracy"},
    {"sparse_categorical_crossentropy", "sparse_categorical_crossentropy"},
});

constexpr auto kLosses = std::to_array<Spelling>(
    {{"kl_divergence", "kullback_leibler_divergence"}, {"log_cosh", "logcosh"}});

const Spelling* find_spelling(std::span<const Spelling> spellings, const Spec& spec) {
  const auto found = std::ranges::find(
      spellings, spec.key(), [](const Spelling& each) { return Spec::key_of(each.keras); });
  return found == spellings.end() ? nullptr : &*found;
}

[[noreturn]] void fail_lacking(std::string_view what, const Document& target) {
  fail(Code::kTargetConfig, "{} has no equal of {}", name_of(target.generation), what);
}

// Drops the settings that are off or default, since the generations write them differently.
Json settings_in_use(Json config) {
  const auto is_usual = [&](const std::pair<std::string, Json>& setting) {
    const auto& [key, value] = setting;
    if (value.is_null() || value == Json(false)) return true;
    if (key == "reduction") return value == Json("auto") || value == Json("sum_over_batch_size");
    if (key == "axis") return value == Json(-1);
    if (key == "label_smoothing" || key == "decay" || key == "momentum")
      return value.is_number() && value.as_number() == 0;
    if (key == "ema_momentum") return config["use_ema"] != Json(true);
    return key == "dtype" || key == "fn" || key == "jit_compile" || key == "name";
  };
  Json::Object used;
  if (config.is_object())
    std::ranges::remove_copy_if(config.as_object(), std::back_inserter(used), is_usual);
  return used;
}

Json instance_of(const Json& original, std::string_view module, const Document& target) {
  Json instance = Json::Object{{"class_name", Spec(original).name()},
                               {"config", settings_in_use(original["config"])}};
  if (original["config"].contains("name"))
    instance.member("config").member("name") = original["config"]["name"];
  if (target.keys == WeightKeys::kByPath) {
    instance.member("module") = module;
    instance.member("registered_name");
  }
  return instance;
}

bool can_keep_python(const Spec& spec, const Document& target) {
  return spec.is_traced() && target.generation != Generation::kTfjs &&
         spec.annotation()["is_keras3"] == Json(target.generation == Generation::kKeras3) &&
         !spec.annotation().contains("unsaveable");
}

Json translate_loss(const Json& loss, const Document& target) {
  const Spec spec(loss);
  if (can_keep_python(spec, target)) return loss;
  const keras::LossRule* rule = find_loss(spec);
  const bool is_tfjs = target.generation == Generation::kTfjs;
  const bool has_settings = !settings_in_use(loss["config"]).as_object().empty();
  if (rule == nullptr || !rule->exists_in(keras::Release(target)) || (is_tfjs && has_settings)) {
    fail_lacking(fmt::format("its loss, {}", spec.name()), target);
  }
  if (!is_tfjs) return spec.is_instance() ? instance_of(loss, "keras.losses", target) : rule->name;
  const Spelling* spelling = find_spelling(kLosses, spec);
  return spelling ? spelling->tfjs : rule->name;
}

// Null if the target lacks it.
Json translate_metric(const Json& metric, const Document& target) {
  const Spec spec(metric);
  if (can_keep_python(spec, target)) return metric;
  const Spelling* spelling = find_spelling(kMetrics, spec);
  if (target.generation == Generation::kTfjs) return spelling ? spelling->tfjs : Json();
  if (spec.key().empty()) return {};
  if (spec.is_instance()) return instance_of(metric, "keras.metrics", target);
  return spelling ? spelling->keras : spec.name();
}

class Translator {
 public:
  Translator(const Document& source, Document& target, std::vector<Finding>& notes)
      : source_(source), target_(target), notes_(notes), original_(read_compilation(source)) {}

  void translate_settings() {
    const keras::Lowered lowered = lower(source_, {});
    const std::vector<keras::TrainingTarget> training_targets =
        training_targets_of(original_, lowered.program.outputs());
    const size_t outputs = lowered.program.outputs().size();
    const bool is_tfjs = target_.generation == Generation::kTfjs;
    if (is_tfjs && !original_.loss_weights.is_null()) fail_lacking("its loss weights", target_);

    Json::Array losses(outputs);
    for (const keras::TrainingTarget& training_target : training_targets)
      losses[training_target.output] = translate_loss(training_target.loss, target_);
    Json weights;
    if (!original_.loss_weights.is_null()) weights = Json::Array(outputs, 1.0);
    for (const keras::TrainingTarget& training_target : training_targets) {
      if (!weights.is_null()) weights.as_array()[training_target.output] = training_target.weight;
    }
    const Json loss =
        std::ranges::count(losses, losses.at(0)) == std::ssize(losses) ? losses[0] : losses;
    const Json optimizer = translate_optimizer();
    target_.compile = Json::Object{
        {"loss", loss},
        {"metrics", metrics_of(training_targets, outputs, &keras::TrainingTarget::metrics)},
        {"loss_weights", weights}};
    if (!is_tfjs)
      target_.compile.member("weighted_metrics") =
          metrics_of(training_targets, outputs, &keras::TrainingTarget::weighted_metrics);
    store_compilation(target_, {.optimizer = optimizer, .loss = loss});
  }

  void translate_state(const WeightIndexMap& places) {
    const keras::Optimizer before(original_.optimizer, source_.generation);
    const keras::Optimizer after(read_compilation(target_).optimizer, target_.generation);
    const std::optional<keras::OptimizerState> state = read_state(source_, before);
    const bool is_stranded =
        target_.generation == Generation::kKeras3 && target_.keys == WeightKeys::kByLayer;
    if (!state || is_stranded) {
      note(fmt::format("the optimizer's state is left out: {}",
                       state ? "Keras 3 cannot train from an .h5 file that has any"
                             : "it does not fit the weights"));
      return;
    }

    const keras::Architecture source(source_);
    const keras::Architecture target(target_);
    std::map<size_t, std::string> new_names;
    for (const keras::OwnedWeight weight : weights_within(target.model())) {
      for (const size_t place : weight.weight->stored) new_names[place] = name_in_optimizer(weight);
    }
    keras::OptimizerState moved = *state;
    for (const keras::OwnedWeight weight : weights_within(source.model())) {
      const auto place =
          weight.weight->stored.empty() ? places.end() : places.find(weight.weight->stored.front());
      if (place == places.end()) continue;
      for (const keras::SlotRule& slot : before.slots() | std::views::join) {
        const auto value = state->find(keras::slot_key(slot.name, name_in_optimizer(weight)));
        if (value != state->end())
          moved[keras::slot_key(slot.name, new_names[place->second])] = value->second;
      }
    }
    store_state(target_, after, moved);
  }

  void note(std::string message) {
    notes_.push_back({.code = Code::kTargetConfig,
                      .severity = Severity::kWarning,
                      .message = std::move(message),
                      .cause = source_.file_name});
  }

 private:
  Json translate_optimizer() const {
    Json wanted = without_tuples(original_.optimizer);
    if (keras::scales_loss(wanted)) wanted = Json(wanted["config"]["inner_optimizer"]);
    const keras::Optimizer optimizer(wanted, source_.generation);
    if (optimizer.family() != keras::OptimizerFamily::kTfjs && wanted.is_object()) {
      wanted.member("config") = settings_in_use(wanted["config"]);
    }
    const bool stays_legacy = optimizer.family() == keras::OptimizerFamily::kLegacy &&
                              target_.generation == Generation::kKeras2;
    const Json spelt = spell_optimizer(
        wanted, stays_legacy ? optimizer.family() : native_optimizer_family(target_), target_.keys);
    const bool decays =
        wanted["config"].contains("decay") && optimizer.family() == keras::OptimizerFamily::kLegacy;
    const bool accumulates = optimizer.accumulation_steps() > 1;
    if (!can_store(target_, {.optimizer = spelt}) ||
        (target_.generation == Generation::kKeras3 ? decays : accumulates)) {
      fail_lacking(fmt::format("its optimizer, {}, with these settings", optimizer.rule().name),
                   target_);
    }
    return spelt;
  }

  // A list of metrics, or one list for each of several outputs. TensorFlow.js has one list for all.
  Json metrics_of(const std::vector<keras::TrainingTarget>& training_targets, size_t outputs,
                  Json::Array keras::TrainingTarget::* which) {
    Json::Array lists(outputs, Json::Array());
    bool has_any = false;
    for (const keras::TrainingTarget& training_target : training_targets) {
      for (const Json& metric : training_target.*which) {
        const Json translated = translate_metric(metric, target_);
        if (translated.is_null()) {
          note(fmt::format("the metric {} is left out: {} lacks it", Spec(metric).name(),
                           name_of(target_.generation)));
          continue;
        }
        lists[training_target.output].as_array().push_back(translated);
        has_any = true;
      }
    }
    if (!has_any) return {};
    return outputs == 1 || target_.generation == Generation::kTfjs ? lists[0] : lists;
  }

  const Document& source_;
  Document& target_;
  std::vector<Finding>& notes_;
  keras::Compilation original_;
};

}  // namespace

void translate_compilation(const Document& source, const WeightIndexMap& places, Document& target,
                           std::vector<Finding>& notes) {
  if (source.compile.is_null()) return;
  Translator translator(source, target, notes);
  try {
    translator.translate_settings();
    if (!source.optimizer_state.empty()) translator.translate_state(places);
  } catch (const Error& error) {
    target.compile = {};
    translator.note(fmt::format("the result is not compiled: {}", error.what()));
  }
}

}  // namespace trueshape::converting
