// Making a channels-first model channels-last inside. TensorFlow.js normalises such a model along
// the wrong axis and cannot train it, and transposes around each of its convolutions.
#pragma once

#include "convert/layers/dialect.h"
#include "core/ir/graph.h"

namespace trueshape::converting {

// Whether a layer within `model` works along an axis that is not the last.
bool has_channels_first(const Layer& model);

// A wiring that computes the same outputs, under the same names, from the same inputs. `lowered`
// supplies the ranks. Changed and added layers are kept in `storage`. Weights need no change.
keras::Wiring put_channels_last(const keras::Wiring& wiring, const Graph& lowered,
                                std::deque<Layer>& storage);

}  // namespace trueshape::converting
