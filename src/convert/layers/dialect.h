// The ways in which one model of layers can be spelt.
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
};

}  // namespace trueshape::converting
