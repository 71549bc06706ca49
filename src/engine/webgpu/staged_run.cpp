#include "engine/webgpu/staged_run.h"

#include "core/base/elements.h"
#include "core/base/fail.h"

namespace trueshape::webgpu {

StagedRun::StagedRun(std::shared_ptr<Executable> executable)
    : executable_(std::move(executable)),
      gpu_schedule_(executable_->plan()),
      frame_(executable_->take_frame()) {}

void StagedRun::start(std::span<const Tensor> inputs) {
  next_stage_ = 0;
  frame_->start(inputs);
}

std::optional<int> StagedRun::advance() {
  if (next_stage_ == gpu_schedule_.stages.size()) {
    frame_->run_until(static_cast<int>(plan().steps.size()));
    return std::nullopt;
  }
  frame_->run_until(gpu_schedule_.stages[next_stage_].position);
  return next_stage_++;
}

std::vector<Tensor> StagedRun::contents(std::span<const Transfer> transfers) {
  std::vector<Tensor> tensors;
  for (const Transfer& transfer : transfers) {
    const Tensor& tensor = frame_->slot(transfer.slot);
    tensors.push_back(tensor.dtype() == DType::kBool ? tensor.cast(DType::kFloat32) : tensor);
  }
  return tensors;
}

void StagedRun::accept(std::span<const Tensor> downloads) {
  const std::vector<Transfer>& transfers = gpu_schedule_.stages.at(next_stage_ - 1).downloads;
  const auto bytes_of = [](const Tensor& tensor) {
    return static_cast<int64_t>(tensor.byte_size());
  };
  if (!std::ranges::equal(transfers, downloads, {}, &Transfer::bytes, bytes_of))
    fail(Code::kInternalError, "the GPU's results are not those that were asked for");
  for (size_t i = 0; i < transfers.size(); ++i) {
    Tensor& target = frame_->slot(transfers[i].slot);
    copy_elements(downloads[i].cast(target.dtype()), 0, target, 0, target.size());
  }
}

}  // namespace trueshape::webgpu
