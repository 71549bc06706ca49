// What the passes over convolutions, forwards and backwards, have in common.
#pragma once

#include <optional>

#include "core/ops/nn/window.h"

namespace trueshape::passes {

// If `padded` comes from a Pad that adds only zeros around the spatial axes, returns `windows` with
// that padding folded in, for use on the Pad's input.
std::optional<ops::Windows> windows_before_pad(Value padded, ops::Windows windows);

// Repeats each channel `times` times in a row.
Value repeat_channels(Value x, int64_t times);

// Whether the padding is small enough for the kernels, which write it out in memory.
bool is_modestly_padded(const ops::Windows& windows);

}  // namespace trueshape::passes
