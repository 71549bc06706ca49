// Translates a model's layer calls to another generation, and writes them into a configuration.
#pragma once

#include <set>

#include "convert/layers/dialect.h"

namespace trueshape::converting {

// Rewrites the call to pass its tensors as the target's layer expects. `keeps_mode` says whether
// both generations obey a call's own `training` argument.
void translate_call(keras::Call& call, GenerationChange generation_change, bool keeps_mode);

// The calls that the outputs need and then the other inputs, in the order that Keras finds them.
std::vector<size_t> needed_calls(const keras::Wiring& wiring);

// The layers in the order of Keras's `model.layers`, which its files use to order the weights.
std::vector<const Layer*> layers_in_order(const keras::Wiring& wiring);

// Names a new layer `stem`, or `stem_1` and so on if that is among `names`, and adds it to them.
std::string reserve_name(const std::string& stem, std::set<std::string>& names);

// Writes a wiring as configuration JSON. The wiring must have no unneeded calls.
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
  std::vector<int64_t> numbers_;  // each call's index among the calls of its layer
};

}  // namespace trueshape::converting
