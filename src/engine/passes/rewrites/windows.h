// What the passes over convolutions, forwards and backwards, have in common.
#pragma once

#include <optional>

#include "core/ops/nn/window.h"

namespace trueshape::compiler {

// The windows that see in the input of a Pad what `windows` see in its result, if it adds only
// zeros around the spatial axes.
std::optional<ops::Windows> windows_before_pad(Value padded, ops::Windows windows);

// Each channel `times` times in a row.
Value repeat_channels(Value x, int64_t times);

// Kernels write padding out in memory, so it must not be vast.
bool is_modestly_padded(const ops::Windows& windows);

}  // namespace trueshape::compiler
