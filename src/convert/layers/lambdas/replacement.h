#pragma once

#include "convert/layers/lambdas/network.h"

namespace trueshape::converting {

// The layers that compute what one call of a Lambda does.
struct Replacement {
  // The first parts have no class, and stand for the Lambda's input tensors. All others are needed.
  std::vector<Part> parts;
  // Each is the only output of a different layer, so that this layer can give it its name.
  Sources outputs;

  bool operator==(const Replacement& other) const;
};

// Traces the call, whose tensors must be different from one another. Throws NoEqual.
Replacement replacement_of(const keras::LayerCall& call, Generation target, bool may_rescale);

// The part with `move(source)` in place of each source.
Part with_sources(Part part, FunctionRef<Source(Source)> move);

}  // namespace trueshape::converting
