#pragma once

#include "engine/passes/compile.h"
#include "engine/webgpu/placement.h"

namespace trueshape::webgpu {

// Like trueshape::compile, but the nodes that suit the GPU become dispatches, each fused with the
// elementwise chain that follows it. `reasons` receives why the other nodes stay on the CPU.
Plan compile(Program program, ThreadPool& threads, const Limits& limits, CpuReasons& reasons);

}  // namespace trueshape::webgpu
