#pragma once

#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// Reads a functional model's `config`, whose "layers" have been read as `layers`. Both spellings
// of "inbound_nodes" are understood, whatever the generation.
Wiring read_wiring(const Json& config, const std::vector<Sublayer>& layers);

// The wiring of a Sequential: from `input` through each of `layers`, skipping InputLayers.
Wiring chain(const Layer& input, const std::vector<Sublayer>& layers);

}  // namespace trueshape::keras
