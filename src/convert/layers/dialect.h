// The ways in which one model of layers can be spelt.
#pragma once

#include "frontends/keras/architecture.h"

namespace trueshape::rewriting {

using keras::Generation;
using keras::Layer;
using keras::WeightKeys;

struct Dialect {
  Generation generation = Generation::kKeras2;
  WeightKeys keys = WeightKeys::kByLayer;
};

// A change of generation.
struct Crossing {
  Generation from = Generation::kKeras2;
  Generation to = Generation::kKeras2;

  bool is_idle() const { return from == to; }
};

// A layer in the target's terms, without its name.
struct Description {
  std::string class_name;
  Json config = Json::Object();
};

// "Keras 3", "TensorFlow.js".
std::string_view name_of(Generation generation);

// That `target` has no equal of `what`, which is such as "its class" or "groups=4".
Finding lack_of(const Layer& layer, std::string_view what, Generation target,
                Code code = Code::kTargetConfig);

}  // namespace trueshape::rewriting
