#include "frontends/keras/declarations.h"

#include "frontends/keras/settings.h"

namespace trueshape::keras {

DType compute_dtype(const Layer& layer) {
  const Json& policy = layer.config["dtype"];
  if (policy.is_null()) return DType::kFloat32;
  const Json& name = policy.is_object() ? policy["config"]["name"] : policy;
  if (name.is_string()) {
    std::string_view text = name.as_string();
    constexpr std::string_view kMixed = "mixed_";
    if (text.starts_with(kMixed)) text.remove_prefix(kMixed.size());
    if (const std::optional<DType> dtype = parse_dtype(text)) return *dtype;
  }
  const Json& shown = name.is_string() ? name : policy["class_name"];
  fail(Code::kUnsupportedOp, "the dtype policy {} is not supported", shown.dump());
}

InputDeclaration declare_input(const Layer& input) {
  InputDeclaration declared{
      .name = input.name, .dtype = compute_dtype(input), .is_keras_batch = true};
  const Json& config = input.config;
  declared.takes_other_sizes = config["takes_other_sizes"] == Json(true);
  const Json& shape =
      unwrapped(config[config.contains("batch_shape") ? "batch_shape" : "batch_input_shape"]);
  if (!shape.is_array()) return declared;
  declared.shape.emplace();
  for (const Json& size : shape.as_array()) {
    declared.shape->push_back(size.is_null() ? -1 : size.as_integer());
  }
  return declared;
}

}  // namespace trueshape::keras
