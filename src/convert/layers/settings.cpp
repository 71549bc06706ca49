#include "convert/layers/settings.h"

#include "convert/tfjs_support.h"
#include "core/base/word_list.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/settings.h"
#include "frontends/tensorflow/flat_graph.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::converting {
namespace {

using keras::UnsupportedSettings;

constexpr std::string_view kAnyValue = UnsupportedSettings::kAnyValue;

// The settings that a generation lacks in every layer. A layer's definition may add others.
constexpr UnsupportedSettings kLackedByAllLayers[] = {
    {Generation::kKeras2, "autocast flash_attention lora_alpha use_cudnn", kAnyValue},
    {Generation::kKeras2, "lora_rank", "0"},
    {Generation::kKeras2,
     "antialias bounding_box_format gptq_unpacked_column_size pad_to_aspect_ratio "
     "quantization_config rms_scaling salt sliding_window use_gate"},

    {Generation::kKeras3,
     "dynamic fused implementation input_length key_shape query_shape value_shape", kAnyValue},
    {Generation::kKeras3, "adjustment causal time_major virtual_batch_size"},
    {Generation::kKeras3, "num_constants", "0"},
    {Generation::kKeras3, "rng_type robust_masking softmax_robust_masking", kAnyValue},

    // TensorFlow.js would silently ignore most of these.
    {Generation::kTfjs, "groups", "1"},
    {Generation::kTfjs,
     "fused renorm_clipping renorm_momentum rng_type robust_masking synchronized", kAnyValue},
    {Generation::kTfjs, "output_padding renorm reset_after time_major virtual_batch_size"},
};

// Drops the settings that the generation `lacking` does not have. Errors name `target`.
void drop_unsupported(const Layer& layer, Generation lacking, Generation target, Json& config) {
  const auto drop = [&](const UnsupportedSettings& lacked) {
    if (lacked.generation != lacking) return;
    for (const std::string_view key : tensorflow::words_of(lacked.keys)) {
      const Json& value = config[key];
      const bool is_off = value.is_null() || value == Json(false) || value.dump() == lacked.neutral;
      if (!is_off && lacked.neutral != kAnyValue) reject_setting(layer, key, value, target);
      config.erase(key);
    }
  };
  std::ranges::for_each(kLackedByAllLayers, drop);
  std::ranges::for_each(definition_of(layer).versions.lacked, drop);
}

// Null for an initialiser that not every generation has. Dropping it is safe, since a loaded model
// never runs its initialisers.
Json translate_initializer(std::string name, Json config, Generation target) {
  for (const char* key : {"dtype", "input_axes", "output_axes"}) config.erase(key);
  if (name.ends_with("Initializer")) name.erase(name.find("Initializer"));
  const bool is_tfjs = target == Generation::kTfjs;
  if (name.starts_with("Lecun") || name.starts_with("LeCun")) name[2] = is_tfjs ? 'C' : 'c';
  if (config["distribution"] == Json("untruncated_normal") && is_tfjs)
    config.member("distribution") = "normal";
  constexpr std::string_view kEverywhere =
      "Constant GlorotNormal GlorotUniform HeNormal HeUniform Identity LeCunNormal LeCunUniform "
      "LecunNormal LecunUniform Ones Orthogonal RandomNormal RandomUniform TruncatedNormal "
      "VarianceScaling Zeros";
  if (!is_among(name, kEverywhere) || config["value"].is_array()) return {};
  return Json::Object{{"class_name", name}, {"config", config}};
}

// An initialiser, a regulariser or a constraint.
Json translate_object(const Layer& layer, std::string_view key, const Json& object,
                      Generation target) {
  if (!object["class_name"].is_string()) return object;
  std::string name = object["class_name"].as_string();
  Json config = object["config"];
  if (key.ends_with("_initializer")) return translate_initializer(name, config, target);
  if (target == Generation::kTfjs && is_among(name, "L1 L2 L1L2")) {
    name = "L1L2";
    // TensorFlow.js defaults a missing factor to 0.01.
    for (const char* factor : {"l1", "l2"}) {
      if (config[factor].is_null()) config.member(factor) = 0;
    }
  } else if (target == Generation::kTfjs && !is_among(name, "MaxNorm MinMaxNorm NonNeg UnitNorm")) {
    reject_setting(layer, key, name, target);
  }
  return Json::Object{{"class_name", name}, {"config", config}};
}

void translate_activation(const Layer& layer, std::string_view key, Generation target,
                          Json& value) {
  if (value["config"].is_string()) value = Json(value["config"]);  // a function, by its name
  if (value.is_null() || (value.is_object() && target != Generation::kTfjs)) return;
  if (!value.is_string()) reject_setting(layer, key, value["class_name"], target);
  std::string name = value.as_string();
  if (name == "silu" && target != Generation::kKeras3) name = "swish";
  if (name.ends_with("softmax_v2")) name.resize(name.size() - 3);
  const bool is_in_keras2 = tfjs::has_activation(name) || is_among(name, "exponential leaky_relu");
  const bool exists = target == Generation::kTfjs     ? tfjs::has_activation(name)
                      : target == Generation::kKeras2 ? is_in_keras2
                                                      : name != "gelu_new";
  if (!exists) reject_setting(layer, key, value, target);
  value = name;
}

void translate_value(const Layer& layer, std::string_view key, Generation target, Json& value) {
  value = Json(keras::unwrapped(value));
  if (key == "dtype" && value.is_object()) value = Json(value["config"]["name"]);
  // TensorFlow.js computes in float32 alone.
  if (key == "dtype" && target == Generation::kTfjs) value = "float32";
  if (key == "activation" || key == "recurrent_activation")
    translate_activation(layer, key, target, value);
  if (key.ends_with("_initializer") || key.ends_with("_regularizer") ||
      key.ends_with("_constraint")) {
    value = translate_object(layer, key, value, target);
  }
  if (key == "padding" && value == Json("causal") && target == Generation::kTfjs)
    reject_setting(layer, key, value, target);
}

}  // namespace

Json translate_settings(const Layer& layer, GenerationChange generation_change) {
  const Generation target = generation_change.to;
  Json config = without_tuples(layer.config);
  for (auto& [key, value] : config.as_object()) translate_value(layer, key, target, value);
  // TensorFlow.js writes null for unset settings. Drop those, so that Keras uses its defaults.
  std::erase_if(config.as_object(), [&](const auto& setting) {
    const bool is_unset =
        generation_change.from == Generation::kTfjs || setting.first.ends_with("_initializer") ||
        setting.first.ends_with("_regularizer") || setting.first.ends_with("_constraint");
    return setting.second.is_null() && is_unset && setting.first != "merge_mode";
  });
  config.erase("batch_input_shape");  // the model's InputLayer holds this instead
  if (!definition_of(layer).versions.needs_input_dim) config.erase("input_dim");

  drop_unsupported(layer, target, target, config);
  if (target == Generation::kTfjs) drop_unsupported(layer, Generation::kKeras2, target, config);
  return config;
}

Json without_tuples(const Json& json) {
  Json plain = json["class_name"] == Json("__tuple__") ? keras::unwrapped(json) : json;
  if (plain.is_array()) {
    for (Json& item : plain.as_array()) item = without_tuples(item);
  } else if (plain.is_object()) {
    for (auto& [key, item] : plain.as_object()) item = without_tuples(item);
  }
  return plain;
}

}  // namespace trueshape::converting
