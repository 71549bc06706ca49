#pragma once

#include "engine/runtime/executable.h"
#include "engine/webgpu/timetable.h"

namespace trueshape::gpu {

// Runs the CPU's part of a plan, and stops at each stage for its caller to have the GPU do that.
// Nothing here waits for a GPU, since a browser cannot.
class StagedRun {
 public:
  explicit StagedRun(std::shared_ptr<Executable> executable);

  const Plan& plan() const { return executable_->plan(); }
  const Timetable& timetable() const { return timetable_; }

  void start(std::span<const Tensor> inputs);
  // Runs up to the next stage and gives its number, or else to the end.
  std::optional<int> advance();
  // The bytes that these slots are to have in their buffers.
  std::vector<Tensor> contents(std::span<const Transfer> transfers);
  // Takes the downloads of the stage that advance() gave last.
  void accept(std::span<const Tensor> downloads);
  std::vector<Tensor> finish() { return frame_->finish(); }

 private:
  std::shared_ptr<Executable> executable_;
  Timetable timetable_;
  std::unique_ptr<Frame> frame_;
  size_t next_stage_ = 0;
};

}  // namespace trueshape::gpu
