#include "frontends/keras/weight_paths.h"

#include <map>

#include "frontends/keras/layer_definition.h"

namespace trueshape::keras {
namespace {

// The Python attribute that holds a sublayer. Most attention projections have private attributes,
// which start with an underscore.
std::string attribute_of(const Layer& parent, const std::string& role, Generation generation) {
  const bool is_public = generation == Generation::kKeras3 && role != "gate_dense" &&
                         definition_of(parent).archive.has_public_projections;
  return role.ends_with("_dense") && !is_public ? "_" + role : role;
}

// A layer's weights are filed under its Python class.
std::string folder_of(const Layer& layer) {
  const std::string_view python_class = definition_of(layer).archive.python_class;
  return to_snake_case(python_class.empty() ? layer.class_name : python_class);
}

std::string joined(const std::string& folder, const std::string& name) {
  return folder.empty() ? name : folder + '/' + name;
}

void assign_weight_paths(Layer& layer) {
  const bool borrows = definition_of(layer).archive.borrows_kernel && !layer.sublayers.empty() &&
                       !layer.sublayers.front().layer->weights.empty();
  size_t index = 0;
  const auto next_path = [&] { return joined(layer.path, fmt::format("vars/{}", index++)); };
  if (borrows) layer.sublayers.front().layer->weights.front().paths.push_back(next_path());
  for (Weight& weight : layer.weights) {
    if (!weight.optional) weight.paths.push_back(next_path());
  }
}

}  // namespace

void assign_paths(Layer& model, Generation generation) {
  assign_weight_paths(model);
  std::map<std::string, int> uses;
  for (const auto& [role, layer] : model.sublayers) {
    // A shared layer is saved where it first appears. Only Keras 3 counts it again.
    const bool seen = !layer->path.empty();
    if (layer->kind == Layer::Kind::kOperation) continue;
    if (role.empty()) continue;  // it is saved under another traced layer
    if (seen && generation != Generation::kKeras3) continue;
    std::string path =
        joined(model.path, model.is_traced() ? role : attribute_of(model, role, generation));
    if (!model.is_traced() && (role == "layers" || role == "cells")) {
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
