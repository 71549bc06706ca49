#include "convert/layers/substitutes.h"

#include "convert/tfjs_support.h"
#include "core/base/elements.h"
#include "frontends/keras/settings.h"
#include "frontends/tensorflow/flat_graph.h"

namespace trueshape::rewriting {
namespace {

using tensorflow::is_among;

constexpr std::string_view kOnlyInKeras2 =
    "AddLoss AddMetric CuDNNGRU CuDNNLSTM LocallyConnected1D LocallyConnected2D "
    "RandomFourierFeatures "
    "RandomHeight RandomWidth SlicingOpLambda TFOpLambda TensorFlowOpLayer";

constexpr std::string_view kOnlyInKeras3 =
    "AdaptiveAveragePooling1D AdaptiveAveragePooling2D AdaptiveAveragePooling3D "
    "AdaptiveMaxPooling1D "
    "AdaptiveMaxPooling2D AdaptiveMaxPooling3D AugMix AutoContrast CutMix Equalization "
    "GroupQueryAttention GroupedQueryAttention MelSpectrogram MixUp Pipeline RMSNormalization "
    "RandAugment RandomColorDegeneration RandomColorJitter RandomElasticTransform RandomErasing "
    "RandomGaussianBlur RandomGrayscale RandomHue RandomInvert RandomPerspective "
    "RandomPosterization "
    "RandomSaturation RandomSharpness RandomShear ReversibleEmbedding STFTSpectrogram Solarization "
    "ContrastLimitedAdaptiveHistogramEqualization MaxNumBoundingBoxes Mosaic TernaryDense";

// `hard_sigmoid` has slope 1/6 in Keras 3 and 1/5 elsewhere. This factor on its input makes up for
// it.
double hard_sigmoid_gain(Crossing crossing) {
  if ((crossing.from == Generation::kKeras3) == (crossing.to == Generation::kKeras3)) return 1;
  return crossing.to == Generation::kKeras3 ? 6.0 / 5 : 5.0 / 6;
}

bool is_hard(const Layer& layer, std::string_view activation) {
  return layer.config[activation] == Json("hard_sigmoid");
}

// For each equal run of the last axis of a layer's weights, the factor that it needs.
std::vector<double> gains_of(const Layer& layer, Crossing crossing) {
  const double gain = hard_sigmoid_gain(crossing);
  const double gates = is_hard(layer, "recurrent_activation") ? gain : 1;
  const double own = is_hard(layer, "activation") ? gain : 1;
  if (layer.class_name.find("GRU") != std::string::npos) return {gates, gates, own};
  if (layer.class_name.find("LSTM") == std::string::npos) return {own};
  // An LSTM also applies its activation to its memory, which no weight scales.
  if (own != 1) throw Error(lack_of(layer, "its `hard_sigmoid`", crossing.to));
  return {gates, gates, 1, gates};
}

StoredTensor scaled(const StoredTensor& weight, const std::vector<double>& gains) {
  const int64_t width = weight.extents().empty() ? 1 : weight.extents().back();
  const auto read = [=] {
    Tensor values = weight.read().clone();
    for (int64_t i = 0; i < values.size(); ++i) {
      store(values, i, load<double>(values, i) * gains[i % width * std::ssize(gains) / width]);
    }
    return values;
  };
  return {weight.dtype(), weight.extents(), read};
}

Description rescaling(double scale, double offset = 0) {
  return {"Rescaling", Json::Object{{"scale", scale}, {"offset", offset}}};
}

// The one axis along which a Normalization has its statistics, if it is like a batch norm.
std::optional<int64_t> standardized_axis(const Layer& layer) {
  if (layer.class_name != "Normalization" || layer.weights.empty() ||
      layer.config["invert"] == Json(true)) {
    return std::nullopt;
  }
  const Json& axes = keras::unwrapped(layer.config["axis"]);
  const Json& axis = axes.is_array() && axes.as_array().size() == 1 ? axes.at(0) : axes;
  return axis.is_integer() ? std::optional(axis.as_integer()) : std::nullopt;
}

std::vector<Description> keep_pooled_axes(Description pooling) {
  const bool is_first = pooling.config["data_format"] == Json("channels_first");
  Json::Array shape(pooling.class_name.ends_with("1D") ? 1 : 2, 1);
  shape.insert(is_first ? shape.begin() : shape.end(), -1);
  pooling.config.erase("keepdims");
  return {pooling, {"Reshape", Json::Object{{"target_shape", shape}}}};
}

std::vector<Description> substitutes_in_tfjs(const Layer& layer, Description own) {
  const std::string& name = own.class_name;
  Json& config = own.config;
  if (name == "Identity") return {{"Activation", Json::Object{{"activation", "linear"}}}};
  if (name.starts_with("Global") && config["keepdims"] == Json(true)) return keep_pooled_axes(own);
  if (const std::optional<int64_t> axis = standardized_axis(layer)) {
    // A momentum of 1 holds the statistics still in training.
    return {{"BatchNormalization", Json::Object{{"axis", *axis},
                                                {"epsilon", 0},
                                                {"momentum", 1},
                                                {"center", false},
                                                {"scale", false},
                                                {"trainable", false}}}};
  }
  if (name == "SpatialDropout2D") {
    const bool is_first = config["data_format"] == Json("channels_first");
    const Json noise = is_first ? Json::Array{{}, {}, 1, 1} : Json::Array{{}, 1, 1, {}};
    return {{"Dropout", Json::Object{{"rate", config["rate"]}, {"noise_shape", noise}}}};
  }
  if (name != "ReLU") return {own};
  const auto number = [&](const char* key) {
    return config[key].is_null() ? 0 : config[key].as_number();
  };
  const double slope = number("negative_slope");
  if (number("threshold") != 0 || (slope != 0 && !config["max_value"].is_null())) {
    throw Error(lack_of(layer, "its threshold or slope", Generation::kTfjs));
  }
  return {slope == 0 ? own : Description{"LeakyReLU", Json::Object{{"alpha", slope}}}};
}

// "Add" for Keras 3's operation and for Keras 2's "math.add" or "__operators__.add".
std::string function_of(const Layer& layer) {
  if (layer.kind == Layer::Kind::kOperation) return keras::to_snake_case(layer.class_name);
  const Json& function = layer.config["function"];
  if (layer.class_name != "TFOpLambda" || !function.is_string()) return "";
  return function.as_string().substr(function.as_string().rfind('.') + 1);
}

}  // namespace

std::vector<Description> substitutes_for(const Layer& layer, Json config, Crossing crossing) {
  Description own{layer.class_name, std::move(config)};
  if (own.class_name.find("BatchNormalization") != std::string::npos)
    own.class_name = "BatchNormalization";
  if (own.class_name == "Activation" && is_hard(layer, "activation") &&
      hard_sigmoid_gain(crossing) != 1) {
    return {rescaling(hard_sigmoid_gain(crossing)), own};
  }
  if (own.class_name == "ThresholdedReLU" && crossing.to == Generation::kKeras3) {
    return {{"ReLU", Json::Object{{"threshold", own.config["theta"]}}}};
  }
  return crossing.to == Generation::kTfjs ? substitutes_in_tfjs(layer, std::move(own))
                                          : std::vector{own};
}

std::vector<StoredTensor> weights_for(const keras::Document& source, const Layer& layer,
                                      Generation target) {
  const Crossing crossing{source.generation, target};
  const std::vector<double> gains = gains_of(layer, crossing);
  const bool is_scaled = std::ranges::count(gains, 1.0) < std::ssize(gains);
  std::vector<StoredTensor> values;
  for (const keras::Weight& weight : layer.weights) {
    if (weight.stored.empty()) {
      blame(layer.name, weight.optional ? Code::kUnsupportedOp : Code::kWeightMissing,
            "`{}` ({}): {} holds no {} for it", layer.name, layer.class_name, source.file_name,
            weight.name);
    }
    const StoredTensor& stored = source.weights[weight.stored.front()].tensor;
    const bool is_first_of_two =
        weight.name == "depthwise_kernel" && layer.class_name.starts_with("Separable");
    values.push_back(is_scaled && !is_first_of_two ? scaled(stored, gains) : stored);
  }
  if (target != Generation::kTfjs || !standardized_axis(layer)) return values;
  // Normalization divides by at least 1e-7.
  Tensor variance = values[1].read().cast(DType::kFloat32).clone();
  for (float& value : variance.mutable_values<float>()) value = std::max(value, 1e-14F);
  return {values[0], StoredTensor(variance)};
}

bool has_class(Generation generation, std::string_view class_name) {
  if (generation == Generation::kTfjs) return tfjs::has_layer(class_name);
  // Its code is the source's own Python, written against the source's Keras.
  if (class_name == "Lambda") return false;
  return !is_among(class_name, generation == Generation::kKeras2 ? kOnlyInKeras3 : kOnlyInKeras2);
}

std::optional<Description> substitute_function(keras::Call& call) {
  const std::string function = function_of(*call.layer);
  std::vector<keras::Nested<keras::Source>> operands = call.arguments;
  if (!call.keywords["y"].is_none()) operands.push_back(call.keywords["y"]);
  if (!is_among(function, "add multiply subtract truediv true_divide") || operands.size() != 2)
    return std::nullopt;
  const bool is_sum = function == "add" || function == "subtract";
  const bool commutes = function == "add" || function == "multiply";
  if (operands[0].leaf && operands[1].leaf && (commutes || is_sum)) {
    call = {call.layer, {{.items = operands}}};
    return Description{function == "add" ? "Add" : is_sum ? "Subtract" : "Multiply"};
  }
  if (commutes && !operands[0].leaf) std::swap(operands[0], operands[1]);
  if (!operands[0].leaf || !operands[1].constant.is_number()) return std::nullopt;
  const double number = operands[1].constant.as_number();
  call = {call.layer, {operands[0]}};
  return is_sum ? rescaling(1, commutes ? number : -number)
                : rescaling(commutes ? number : 1 / number);
}

}  // namespace trueshape::rewriting
