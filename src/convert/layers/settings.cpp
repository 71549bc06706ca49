#include "convert/layers/settings.h"

#include "convert/tfjs_support.h"
#include "frontends/keras/settings.h"
#include "frontends/tensorflow/flat_graph.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::rewriting {
namespace {

using tensorflow::is_among;

constexpr std::string_view kAnyLayer;
constexpr std::string_view kHarmless = "*";

// Settings that a generation does not have. Off, they are just dropped.
struct Lacking {
  std::string_view classes;  // words that a class's name contains
  std::string_view keys;
  // In JSON, another value that means off; or kHarmless, if no value changes the result.
  std::string_view neutral;
};

// TensorFlow.js lacks these too.
constexpr Lacking kNotInKeras2[] = {
    {kAnyLayer, "autocast flash_attention lora_alpha use_cudnn", kHarmless},
    {kAnyLayer, "lora_rank", "0"},
    {kAnyLayer,
     "antialias bounding_box_format gptq_unpacked_column_size pad_to_aspect_ratio "
     "quantization_config "
     "rms_scaling salt sliding_window use_gate"},
    {"Attention GRU LSTM RNN", "seed", kHarmless},
    {"CenterCrop Random Resizing ZeroPadding1D", "data_format", R"("channels_last")"},
    {"Lookup", "oov_method", R"("floormod")"},
    {"RandomContrast", "value_range", kHarmless},
    {"Resizing", "fill_mode fill_value", kHarmless},
};

constexpr Lacking kNotInKeras3[] = {
    {kAnyLayer, "dynamic fused implementation input_length key_shape query_shape value_shape",
     kHarmless},
    {kAnyLayer, "adjustment causal time_major virtual_batch_size"},
    {kAnyLayer, "num_constants", "0"},
    {kAnyLayer, "rng_type robust_masking softmax_robust_masking", kHarmless},
    {"Depthwise Separable", "kernel_constraint kernel_initializer kernel_regularizer", kHarmless},
    {"Depthwise Separable Transpose", "groups", "1"},
    {"Embedding", "sparse", kHarmless},
};

// It would ignore most of these without a word.
constexpr Lacking kNotInTfjs[] = {
    {kAnyLayer, "groups", "1"},
    {kAnyLayer, "fused renorm_clipping renorm_momentum rng_type robust_masking synchronized",
     kHarmless},
    {kAnyLayer, "output_padding renorm reset_after time_major virtual_batch_size"},
    {"Separable", "kernel_constraint kernel_initializer kernel_regularizer", kHarmless},
    {"Conv2DTranspose", "dilation_rate", "[1, 1]"},
    {"Conv3DTranspose", "dilation_rate", "[1, 1, 1]"},
};

bool is_of(std::string_view class_name, std::string_view classes) {
  return classes.empty() ||
         std::ranges::any_of(tensorflow::words_of(classes), [&](std::string_view word) {
           return class_name.find(word) != std::string_view::npos;
         });
}

[[noreturn]] void reject(const Layer& layer, std::string_view key, const Json& value,
                         Generation target) {
  throw Error(lack_of(layer, fmt::format("{}={:.60}", key, value.dump()), target));
}

void drop_lacking(const Layer& layer, std::span<const Lacking> table, Generation target,
                  Json& config) {
  for (const auto& [classes, keys, neutral] : table) {
    if (!is_of(layer.class_name, classes)) continue;
    for (const std::string_view key : tensorflow::words_of(keys)) {
      const Json& value = config[key];
      const bool is_off = value.is_null() || value == Json(false) || value.dump() == neutral;
      if (!is_off && neutral != kHarmless) reject(layer, key, value, target);
      config.erase(key);
    }
  }
}

void rename(Json& config, std::string_view from, std::string_view to) {
  if (!config.contains(from)) return;
  const Json value = config[from];
  config.erase(from);
  config.member(to) = value;
}

// Null for one that TensorFlow.js lacks: a loaded model never runs its initialisers.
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
    // TensorFlow.js takes a missing factor for 0.01.
    for (const char* factor : {"l1", "l2"}) {
      if (config[factor].is_null()) config.member(factor) = 0;
    }
  } else if (target == Generation::kTfjs && !is_among(name, "MaxNorm MinMaxNorm NonNeg UnitNorm")) {
    reject(layer, key, name, target);
  }
  return Json::Object{{"class_name", name}, {"config", config}};
}

void translate_activation(const Layer& layer, std::string_view key, Generation target,
                          Json& value) {
  if (value["config"].is_string()) value = Json(value["config"]);  // a function, by its name
  if (value.is_null() || (value.is_object() && target != Generation::kTfjs)) return;
  if (!value.is_string()) reject(layer, key, value["class_name"], target);
  std::string name = value.as_string();
  if (name == "silu" && target != Generation::kKeras3) name = "swish";
  if (name.ends_with("softmax_v2")) name.resize(name.size() - 3);
  const bool is_in_keras2 = tfjs::has_activation(name) || is_among(name, "exponential leaky_relu");
  const bool exists = target == Generation::kTfjs     ? tfjs::has_activation(name)
                      : target == Generation::kKeras2 ? is_in_keras2
                                                      : name != "gelu_new";
  if (!exists) reject(layer, key, value, target);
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
    reject(layer, key, value, target);
  if (key == "axis" && value.is_array() && is_of(layer.class_name, "BatchNormalization")) {
    if (value.as_array().size() != 1) reject(layer, key, value, target);
    value = Json(value.at(0));
  }
}

}  // namespace

Json translate_settings(const Layer& layer, Crossing crossing) {
  const Generation target = crossing.to;
  Json config = without_tuples(layer.config);
  for (auto& [key, value] : config.as_object()) translate_value(layer, key, target, value);
  // TensorFlow.js writes null for what it was not told, where Keras has a default.
  std::erase_if(config.as_object(), [&](const auto& setting) {
    const bool is_unset =
        crossing.from == Generation::kTfjs || setting.first.ends_with("_initializer") ||
        setting.first.ends_with("_regularizer") || setting.first.ends_with("_constraint");
    return setting.second.is_null() && is_unset && setting.first != "merge_mode";
  });
  config.erase("batch_input_shape");  // an InputLayer has it
  if (layer.class_name != "Embedding") config.erase("input_dim");

  if (target == Generation::kTfjs) drop_lacking(layer, kNotInTfjs, target, config);
  drop_lacking(
      layer, target == Generation::kKeras3 ? std::span<const Lacking>(kNotInKeras3) : kNotInKeras2,
      target, config);
  if (layer.class_name == "LeakyReLU") {
    target == Generation::kKeras3 ? rename(config, "alpha", "negative_slope")
                                  : rename(config, "negative_slope", "alpha");
  }
  // TensorFlow.js and early Keras do not say so, and the default has changed since.
  if (is_among(layer.class_name, "GRU GRUCell") && target != Generation::kTfjs &&
      !config.contains("reset_after")) {
    config.member("reset_after") = false;
  }
  if (layer.class_name == "MultiHeadAttention" && target == Generation::kKeras2) {
    for (const char* key : {"query_shape", "key_shape", "value_shape"}) config.member(key);
  }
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

}  // namespace trueshape::rewriting
