#pragma once

#include <span>

#include "engine/cpu/formula.h"
#include "engine/cpu/loops.h"
#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

// Fills the dense `output` of these extents. The inputs come from Strided::broadcast, and their
// strides are modified.
void run_elementwise(Workspace& workspace, const Formula& formula, std::span<const int64_t> extents,
                     std::span<Strided> inputs, float* output);

// Copies a strided tensor to a dense one: a transpose, slice, broadcast or reversal. The elements
// may be of any four-byte type.
void gather_strided(Workspace& workspace, std::span<const int64_t> extents, Strided input,
                    float* output);

// The reverse: copies a dense tensor into part of a larger one, as joining and padding do.
void scatter_strided(Workspace& workspace, std::span<const int64_t> extents, const float* input,
                     float* output, const Strides& output_strides);

// The first `count` elements of `output` become *value.
void fill(Workspace& workspace, const float* value, int64_t count, float* output);

}  // namespace trueshape::cpu
