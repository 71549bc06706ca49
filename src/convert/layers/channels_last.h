// Making a channels-first model channels-last inside. TensorFlow.js normalises such a model along
// the wrong axis and cannot train it, and transposes around each of its convolutions.
#pragma once

#include "convert/layers/dialect.h"
#include "core/ir/graph.h"

namespace trueshape::converting {

// Whether a layer within `model` works along an axis that is not the last.
bool has_channels_first(const Layer& model);

// The same computation from the same inputs to outputs of the same names. `lowered` tells the
// ranks. The layers that are changed or added are kept in `storage`; weights need no change.
keras::Wiring put_channels_last(const keras::Wiring& wiring, const Graph& lowered,
                                std::deque<Layer>& storage);

}  // namespace trueshape::converting
