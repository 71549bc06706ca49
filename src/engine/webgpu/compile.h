#pragma once

#include "engine/passes/compile.h"
#include "engine/webgpu/placement.h"

namespace trueshape::gpu {

// Like trueshape::compile, but the nodes that suit the GPU become dispatches, each fused with the
// elementwise chain that follows it. `reasons` receives why the other nodes stay on the CPU.
Plan compile(Program program, ThreadPool& threads, const Limits& limits, Reasons& reasons);

}  // namespace trueshape::gpu
