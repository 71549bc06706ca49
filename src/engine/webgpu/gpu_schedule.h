// What the GPU does while a plan runs, and in which buffers.
#pragma once

#include "engine/passes/plan.h"
#include "engine/webgpu/dispatch.h"

namespace trueshape::webgpu {

// Null if the step is for the CPU.
const Dispatch* dispatch_of(const Step& step);

// A copy between a slot of the plan and a GPU buffer.
struct Transfer {
  int slot = 0;
  int buffer = 0;
  int64_t bytes = 0;
};

struct Launch {
  const Dispatch* dispatch = nullptr;
  std::vector<int> buffers;  // in the order that the shader binds them
};

// Dispatches that follow each other in the plan. When the CPU reaches the first, it uploads what
// they read, and then downloads those of their results that it needs itself.
struct Stage {
  int position = 0;  // among the plan's steps
  std::vector<Transfer> uploads;
  std::vector<Launch> launches;
  std::vector<Transfer> downloads;
};

// Tensors whose lifetimes do not overlap share a buffer.
struct GpuSchedule {
  // The plan must outlive it.
  explicit GpuSchedule(const Plan& plan);

  std::vector<int64_t> buffer_bytes;
  std::vector<Transfer> constants;  // which are uploaded once
  std::vector<Stage> stages;
};

}  // namespace trueshape::webgpu
