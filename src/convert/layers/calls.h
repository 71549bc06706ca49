// A model's wiring in another generation, and its spelling in a configuration.
#pragma once

#include "convert/layers/dialect.h"

namespace trueshape::converting {

// Passes the same tensors in the way that the target's layer takes them. `keeps_mode` says
// whether both sides obey a call's own `training`.
void translate_call(keras::Call& call, GenerationChange generation_change, bool keeps_mode);

// The calls that the outputs need and then the other inputs, in the order that Keras finds them.
std::vector<size_t> needed_calls(const keras::Wiring& wiring);

// In the order of Keras's `model.layers`, by which its files place their weights.
std::vector<const Layer*> layers_in_order(const keras::Wiring& wiring);

// Spells a wiring in which every call is needed.
class WiringWriter {
 public:
  WiringWriter(const keras::Wiring& wiring, Generation generation);

  Json inbound_nodes(const Layer& layer) const;
  // For "input_layers" or "output_layers".
  Json endpoints(const keras::Nested<keras::Source>& sources) const;

 private:
  enum class Place : uint8_t { kArgument, kEndpoint };

  Json::Array reference(keras::Source source, Place place) const;
  Json keras3_node(const keras::Call& call) const;
  Json listed_node(const keras::Call& call) const;

  const keras::Wiring& wiring_;
  Generation generation_;
  std::vector<int64_t> numbers_;  // of each call, among those of its layer
};

}  // namespace trueshape::converting
