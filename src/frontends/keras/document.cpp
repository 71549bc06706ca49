#include "frontends/keras/document.h"

#include <algorithm>

#include "frontends/keras/traits.h"

namespace trueshape::keras {
namespace {

bool is_spelt_as_keras3(const Json& layer) {
  const Json& config = layer["config"];
  return config.contains("batch_shape") || config["dtype"]["class_name"] == Json("DTypePolicy");
}

}  // namespace

Generation generation_of(std::string_view keras_version, const Json& model) {
  if (keras_version.starts_with("tfjs")) return Generation::kTfjs;
  if (const std::optional<Version> stated = Version::parse(keras_version)) {
    return stated->major_number >= 3 ? Generation::kKeras3 : Generation::kKeras2;
  }
  if (!keras_version.empty()) return Generation::kKeras2;
  const Json& layers = model["config"]["layers"];
  const bool keras3 =
      layers.is_array() && std::ranges::any_of(layers.as_array(), is_spelt_as_keras3);
  return keras3 ? Generation::kKeras3 : Generation::kKeras2;
}

void fail_without_weights(const std::string& file_name, std::string_view lack) {
  throw Error({
      .message = fmt::format("{}: the file holds only an architecture and no weights: it {}",
                             file_name, lack),
      .cause = file_name,
      .help = "name the file that holds its weights with --weights",
  });
}

}  // namespace trueshape::keras
