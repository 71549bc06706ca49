#pragma once

#include "engine/runtime/executable.h"
#include "engine/webgpu/gpu_schedule.h"

namespace trueshape::webgpu {

// Runs the CPU's part of a plan, and stops at each stage so that the caller can run it on the GPU.
// Nothing here waits for a GPU, since a browser cannot block.
class StagedRun {
 public:
  explicit StagedRun(std::shared_ptr<Executable> executable);

  const Plan& plan() const { return executable_->plan(); }
  const GpuSchedule& gpu_schedule() const { return gpu_schedule_; }

  void start(std::span<const Tensor> inputs);
  // Runs up to the next stage and returns its number. If none is left, it runs to the end and
  // returns nothing.
  std::optional<int> advance();
  // Returns the tensors to upload for these transfers.
  std::vector<Tensor> contents(std::span<const Transfer> transfers);
  // Takes the downloads of the stage that advance() gave last.
  void accept(std::span<const Tensor> downloads);
  std::vector<Tensor> finish() { return frame_->finish(); }

 private:
  std::shared_ptr<Executable> executable_;
  GpuSchedule gpu_schedule_;
  std::unique_ptr<Frame> frame_;
  size_t next_stage_ = 0;
};

}  // namespace trueshape::webgpu
