// A dialect is a way to write a model of layers: a generation, and a scheme for naming weights.
#pragma once

#include "frontends/keras/translation.h"

namespace trueshape::converting {

using keras::Generation;
using keras::GenerationChange;
using keras::Layer;
using keras::LayerDescription;
using keras::WeightKeys;

struct Dialect {
  Generation generation = Generation::kKeras2;
  WeightKeys keys = WeightKeys::kByLayer;
  // Whether Lambdas become other layers. They always do if the generation changes.
  bool replaces_lambdas = false;
};

}  // namespace trueshape::converting
