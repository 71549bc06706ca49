#include "frontends/keras/anatomy.h"

#include <algorithm>
#include <map>

namespace trueshape::keras {
namespace {

bool is_any(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool is_on(const Json& setting, bool by_default) {
  return setting.is_null() ? by_default : setting != Json(false) && setting != Json(0);
}

// "Conv2DTranspose" and "Conv3DTranspose" are both of the family "ConvTranspose".
std::string family_of(std::string class_name) {
  for (std::string_view rank : {"1D", "2D", "3D"}) {
    if (const size_t at = class_name.find(rank); at != std::string::npos) class_name.erase(at, 2);
  }
  return class_name;
}

class WeightList {
 public:
  explicit WeightList(const Json& config) : config_(config) {}

  WeightList& learnt(std::string name, bool present = true) {
    if (present) weights_.push_back({.name = std::move(name)});
    return *this;
  }
  WeightList& statistics(std::initializer_list<const char*> names, bool present = true) {
    for (const char* name : names) {
      if (present) weights_.push_back({.name = name, .learnt = false});
    }
    return *this;
  }
  WeightList& bias() { return learnt("bias", is_on(config_["use_bias"], true)); }
  WeightList& gamma_and_beta() {
    return learnt("gamma", is_on(config_["scale"], true))
        .learnt("beta", is_on(config_["center"], true));
  }
  // The two factors adapt the first weight. A .keras file holds only the sum.
  WeightList& lora() {
    if (!is_on(config_["lora_rank"], false)) return *this;
    weights_.front().learnt = false;
    const std::string adapted = weights_.front().name;
    for (const char* factor : {"a", "b"}) {
      weights_.push_back({.name = fmt::format("lora_{}_{}", adapted, factor), .optional = true});
    }
    return *this;
  }
  operator std::vector<Weight>() {
    for (Weight& weight : weights_) {
      const std::string stem = stem_of(weight.name);
      weight.regularizer = config_[stem + "_regularizer"];
      weight.constraint = config_[stem + "_constraint"];
    }
    return std::move(weights_);
  }

 private:
  // What the settings of a weight start with: "recurrent_kernel" has a "recurrent_regularizer".
  std::string stem_of(const std::string& name) const {
    if (name.starts_with("lora_")) return weights_.front().name;
    if (name == "kernel" && config_.contains("depth_multiplier")) return "depthwise";
    return name.substr(0, name.find("_kernel"));
  }

  const Json& config_;
  std::vector<Weight> weights_;
};

Part part_like(const Layer& whole, std::string role, std::string class_name, std::string name) {
  Json config = whole.config;
  config.member("name") = std::move(name);
  return {std::move(role),
          Json::Object{{"class_name", std::move(class_name)}, {"config", std::move(config)}}};
}

std::vector<Part> listed_parts(const Layer& layer, const char* role) {
  std::vector<Part> parts;
  for (const Json& item : layer.config.at(role).as_array()) parts.push_back({role, item});
  return parts;
}

// Keras 2 and TensorFlow.js store one direction, and derive both when they load it.
std::vector<Part> directions_of(const Layer& layer) {
  Json forward = layer.config.at("layer");
  Json backward = layer.config["backward_layer"];
  if (backward.is_null()) {
    backward = forward;
    backward.erase("shared_object_id");
    Json& go_backwards = backward.member("config").member("go_backwards");
    go_backwards = !is_on(go_backwards, false);
  }
  const auto directed = [](std::string_view direction, Json description) {
    Json& name = description.member("config").member("name");
    if (name.is_string() && !name.as_string().starts_with(direction)) {
      name = fmt::format("{}_{}", direction, name.as_string());
    }
    return Part{fmt::format("{}_layer", direction), std::move(description)};
  };
  return {directed("forward", std::move(forward)), directed("backward", std::move(backward))};
}

std::vector<Part> projections_of(const Layer& layer) {
  std::vector<Part> parts;
  for (const std::string name : {"query", "key", "gate", "value"}) {
    if (name == "gate" && !is_on(layer.config["use_gate"], false)) continue;
    parts.push_back(part_like(layer, name + "_dense", "Dense", name));
  }
  parts.push_back(part_like(layer, "output_dense", "Dense", "attention_output"));
  return parts;
}

// An activation may be a layer, with weights of its own.
std::vector<Part> activations_of(const Layer& layer) {
  std::vector<Part> parts;
  for (const char* role : {"activation", "recurrent_activation"}) {
    const Json& activation = layer.config[role];
    if (activation["config"].is_object()) parts.push_back({role, activation});
  }
  return parts;
}

// Only MultiHeadAttention of Keras 3 has public names for its projections.
std::string attribute_of(const Layer& parent, const std::string& role, Generation generation) {
  const bool is_public = generation == Generation::kKeras3 &&
                         parent.class_name == "MultiHeadAttention" && role != "gate_dense";
  return role.ends_with("_dense") && !is_public ? "_" + role : role;
}

// A layer's weights are filed under its Python class, which is not always the name that it is saved
// by.
std::string folder_of(const Layer& layer) {
  return to_snake_case(layer.class_name == "GroupQueryAttention" ? "GroupedQueryAttention"
                                                                 : layer.class_name);
}

std::string joined(const std::string& folder, const std::string& name) {
  return folder.empty() ? name : folder + '/' + name;
}

void assign_weight_paths(Layer& layer) {
  // SpectralNormalization counts the kernel that it normalises as its own first weight.
  const bool borrows = layer.class_name == "SpectralNormalization" && !layer.sublayers.empty() &&
                       !layer.sublayers.front().layer->weights.empty();
  size_t index = 0;
  const auto next_path = [&] { return joined(layer.path, fmt::format("vars/{}", index++)); };
  if (borrows) layer.sublayers.front().layer->weights.front().paths.push_back(next_path());
  for (Weight& weight : layer.weights) {
    if (!weight.optional) weight.paths.push_back(next_path());
  }
}

}  // namespace

std::vector<Weight> weights_of(const Layer& layer, Generation generation) {
  const Json& config = layer.config;
  const std::string family = family_of(layer.class_name);
  const bool keras3 = generation == Generation::kKeras3;
  WeightList list(config);
  if (is_any(family, {"Dense", "Conv", "ConvTranspose", "LocallyConnected", "TernaryDense"})) {
    return list.learnt("kernel").bias().lora();
  }
  if (family == "EinsumDense") {
    return list.learnt("kernel").learnt("bias", !config["bias_axes"].is_null()).lora();
  }
  if (family == "DepthwiseConv") return list.learnt(keras3 ? "kernel" : "depthwise_kernel").bias();
  if (family == "SeparableConv") {
    return list.learnt("depthwise_kernel").learnt("pointwise_kernel").bias();
  }
  if (is_any(family,
             {"SimpleRNNCell", "LSTMCell", "GRUCell", "ConvLSTMCell", "CuDNNLSTM", "CuDNNGRU"})) {
    return list.learnt("kernel").learnt("recurrent_kernel").bias();
  }
  if (is_any(family, {"Embedding", "ReversibleEmbedding"})) {
    return list.learnt("embeddings")
        .lora()
        .learnt("reverse_embeddings", !is_on(config["tie_weights"], true));
  }
  if (is_any(family, {"BatchNormalization", "BatchNormalizationV1", "SyncBatchNormalization"})) {
    return list.gamma_and_beta()
        .statistics({"moving_mean", "moving_variance"})
        .statistics({"moving_stddev", "renorm_mean", "renorm_stddev"},
                    is_on(config["renorm"], false));
  }
  if (family == "LayerNormalization" && is_on(config["rms_scaling"], false)) {
    return list.learnt("gamma");
  }
  if (is_any(family, {"LayerNormalization", "GroupNormalization"})) return list.gamma_and_beta();
  if (family == "RMSNormalization") return list.learnt("scale");
  if (family == "SpectralNormalization") return list.statistics({"vector_u"});
  if (family == "Normalization") {
    return list.statistics({"mean", "variance", "count"}, config["mean"].is_null());
  }
  if (family == "Discretization") {
    return list.statistics({"summary"}, config["bin_boundaries"].is_null());
  }
  if (family == "STFTSpectrogram") {
    return list.learnt("real_kernel", config["mode"] != Json("imag"))
        .learnt("imag_kernel", config["mode"] != Json("real"));
  }
  if (family == "RandomFourierFeatures") {
    return list.learnt("kernel_scale").statistics({"unscaled_kernel", "bias"});
  }
  if (family == "LayerScale") return list.learnt("gamma");
  if (family == "PReLU") return list.learnt("alpha");
  if (is_any(family, {"Attention", "AdditiveAttention"})) {
    return list.learnt("scale", is_on(config["use_scale"], family != "Attention"))
        .learnt("concat_score_weight", config["score_mode"] == Json("concat"));
  }
  return {};
}

std::vector<Part> parts_of(const Layer& layer) {
  const std::string family = family_of(layer.class_name);
  if (is_any(family, {"SimpleRNN", "LSTM", "GRU", "ConvLSTM"})) {
    return {part_like(layer, "cell", family + "Cell", to_snake_case(family + "Cell"))};
  }
  if (family == "RNN") return {{"cell", layer.config.at("cell")}};
  if (family == "StackedRNNCells") return listed_parts(layer, "cells");
  if (family == "Pipeline") return listed_parts(layer, "layers");
  if (family == "Bidirectional") return directions_of(layer);
  if (is_any(family, {"TimeDistributed", "SpectralNormalization"})) {
    return {{"layer", layer.config.at("layer")}};
  }
  if (is_any(family, {"MultiHeadAttention", "GroupQueryAttention", "GroupedQueryAttention"})) {
    return projections_of(layer);
  }
  return activations_of(layer);
}

void assign_paths(Layer& model, Generation generation) {
  assign_weight_paths(model);
  std::map<std::string, int> uses;
  for (const auto& [role, layer] : model.sublayers) {
    // A shared layer is saved where it first appears. Only Keras 3 counts it again.
    const bool seen = !layer->path.empty();
    if (layer->kind == Layer::Kind::kOperation) continue;
    if (seen && generation != Generation::kKeras3) continue;
    std::string path = joined(model.path, attribute_of(model, role, generation));
    if (role == "layers" || role == "cells") {
      const std::string name = folder_of(*layer);
      const int earlier = uses[name]++;
      path = joined(path, earlier == 0 ? name : fmt::format("{}_{}", name, earlier));
    }
    if (seen) continue;
    layer->path = std::move(path);
    assign_paths(*layer, generation);
  }
}

}  // namespace trueshape::keras
