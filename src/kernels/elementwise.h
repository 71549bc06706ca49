#pragma once

#include <span>

#include "kernels/formula.h"
#include "kernels/loops.h"
#include "kernels/workspace.h"

namespace trueshape::kernels {

// Fills the dense `output` of these extents. The inputs come from Strided::broadcast, and are
// changed.
void run_elementwise(Workspace& workspace, const Formula& formula, std::span<const int64_t> extents,
                     std::span<Strided> inputs, float* output);

// Copies a strided tensor to a dense one: a transpose, slice, broadcast or reversal. The elements
// may be of any four-byte type.
void gather_strided(Workspace& workspace, std::span<const int64_t> extents, Strided input,
                    float* output);

}  // namespace trueshape::kernels
