#pragma once

#include "engine/passes/compile.h"
#include "engine/webgpu/placement.h"

namespace trueshape::gpu {

// As trueshape::compile, but the nodes that suit the GPU become dispatches, each with the
// elementwise chain that follows it. `reasons` learns why the others do not.
Plan compile(Program program, ThreadPool& threads, const Limits& limits, Reasons& reasons);

}  // namespace trueshape::gpu
