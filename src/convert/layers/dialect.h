// The ways in which one model of layers can be spelt.
#pragma once

#include "frontends/keras/translation.h"

namespace trueshape::rewriting {

using keras::Crossing;
using keras::Description;
using keras::Generation;
using keras::Layer;
using keras::WeightKeys;

struct Dialect {
  Generation generation = Generation::kKeras2;
  WeightKeys keys = WeightKeys::kByLayer;
};

}  // namespace trueshape::rewriting
