// Which weights and sublayers each built-in class of layer has.
#pragma once

#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// A sublayer before it is read.
struct Part {
  std::string role;
  Json description;  // {"class_name": ..., "config": ...}
};

std::vector<Weight> weights_of(const Layer& layer, Generation generation);
std::vector<Part> parts_of(const Layer& layer);

// Gives `model`, the layers within it and their weights their paths in a .keras file.
void assign_paths(Layer& model, Generation generation);

}  // namespace trueshape::keras
