#include "frontends/keras/formats/config_upgrade.h"

#include "core/base/word_list.h"
#include "frontends/keras/functions/function_table.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/release.h"
#include "frontends/keras/settings.h"
#include "frontends/keras/traced/annotations.h"
#include "frontends/tensorflow/flat_graph.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape {
namespace {

// Keras 3 finds an operation by its module. Operations that are not listed are in the numpy module.
constexpr std::pair<std::string_view, std::string_view> kModulesOfOperations[] = {
    {"core",
     "Cast ConvertToTensor SaturateCast Scatter ScatterUpdate Slice SliceUpdate StopGradient "
     "Unstack"},
    {"einops", "Rearrange"},
    {"image",
     "AffineTransform CropImages ExtractPatches HSVToRGB MapCoordinates PadImages RGBToGrayscale "
     "RGBToHSV Resize"},
    {"linalg", "Cholesky Det Inv Norm Qr SVD Solve SolveTriangular"},
    {"math",
     "Erf Erfc Erfinv ExtractSequences FFT FFT2 IFFT2 IRFFT ISTFT InTopK Lgamma Logdet Logsumexp "
     "RFFT Rsqrt STFT SegmentMax SegmentMin SegmentProd SegmentSum TopK"},
    {"nn",
     "AveragePool BatchNorm Celu Conv ConvTranspose DepthToSpace DepthwiseConv DotProductAttention "
     "Elu Gelu Glu HardShrink HardSigmoid HardSilu HardTanh LayerNorm LeakyRelu LogSigmoid "
     "LogSoftmax MaxPool Moments MultiHot Normalize OneHot RMSNorm Relu Relu6 Selu SeparableConv "
     "Sigmoid Silu SoftShrink Softmax Softplus Softsign SpaceToDepth SparsePlus SparseSigmoid "
     "Sparsemax Squareplus TanhShrink Threshold"},
};

std::string module_of_operation(std::string_view class_name) {
  for (const auto& [module, classes] : kModulesOfOperations) {
    if (is_among(class_name, classes)) return fmt::format("keras.src.ops.{}", module);
  }
  return "keras.src.ops.numpy";
}

// "OrthogonalInitializer" has become "Orthogonal".
void rename_initializer(Json& object) {
  const std::string name = object["class_name"].as_string();
  if (!is_among(name, "IdentityInitializer OrthogonalInitializer STFTInitializer")) return;
  const Json& module = object["module"];
  if (module.is_string() && !module.as_string().starts_with("keras")) return;
  object.member("class_name") = name.substr(0, name.find("Initializer"));
  if (!object.contains("module")) return;
  object.member("module") = "keras.initializers";
  object.member("registered_name") = nullptr;
}

class ConfigUpgrader {
 public:
  explicit ConfigUpgrader(const keras::Document& document)
      : is_archive_(document.keys == keras::WeightKeys::kByPath),
        overrides_modes_(keras::Release(document).has(keras::trait::kOverridesCallsTraining)) {}

  void spell(Json& json) const {
    if (json.is_array()) {
      for (Json& item : json.as_array()) spell(item);
    } else if (json.is_object()) {
      for (auto& [key, item] : json.as_object()) spell(item);
      if (json["class_name"].is_string()) spell_object(json);
    }
  }

 private:
  void spell_object(Json& object) const {
    rename_initializer(object);
    const std::string name = object["class_name"].as_string();
    if (name == "Sequential" && object["config"]["layers"].is_array()) have_built(object);
    for (const std::string_view key :
         tensorflow::words_of(keras::definition_of(name).versions.retired_settings)) {
      if (object["config"].is_object()) object.member("config").erase(key);
    }
    if (!object["inbound_nodes"].is_array()) return;
    if (!object.contains("module") && !object["config"].contains("trainable") &&
        keras::is_function(name)) {
      object.member("module") = module_of_operation(name);
      object.member("registered_name") = name;
    }
    // The release that wrote the file ignored a call's `training`, but later releases would obey
    // it.
    for (Json& call : object.member("inbound_nodes").as_array()) {
      if (overrides_modes_ && call["kwargs"]["training"].is_bool())
        call.member("kwargs").erase("training");
    }
  }

  // Makes Keras build a Sequential on loading, so that the model can take its weights. Keras builds
  // it from `build_config` in a .keras file. The .h5 reader ignores that, and builds the model if
  // one of its layers names no module.
  void have_built(Json& model) const {
    Json::Array& layers = model.member("config").member("layers").as_array();
    if (layers.empty() || !layers.front().is_object()) return;
    const bool has_input = layers.front()["class_name"] == Json("InputLayer");
    if (!is_archive_) {
      if (has_input) layers.front().erase("module");
      return;
    }
    const Json shape = keras::unwrapped(has_input ? layers.front()["config"]["batch_shape"]
                                                  : model["config"]["build_input_shape"]);
    if (shape.is_array() && (has_input || model["build_config"].is_null()))
      model.member("build_config") = Json::Object{{"input_shape", shape}};
  }

  bool is_archive_;
  bool overrides_modes_;
};

}  // namespace

Json upgrade_for_newest_keras(const keras::Document& document) {
  Json model = keras::without_annotations(document.model, document.keys);
  if (document.generation == keras::Generation::kKeras3) ConfigUpgrader(document).spell(model);
  return model;
}

}  // namespace trueshape
