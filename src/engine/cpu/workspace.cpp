#include "engine/cpu/workspace.h"

#include <algorithm>

#include "core/base/integers.h"
#include "core/base/tensor_access.h"

namespace trueshape::cpu {
namespace {

// Starting and ending a parallel loop moves a few cache lines between cores: about a microsecond.
constexpr Cycles kShortestTask = 3000;
constexpr int kTasksPerThread = 4;

}  // namespace

float* Workspace::Buffer::at_least(int64_t floats) {
  if (floats > floats_) {
    memory_.reset();
    floats_ = 0;
    memory_ = allocate_aligned(checked_multiply(floats, sizeof(float)));
    floats_ = floats;
  }
  return reinterpret_cast<float*>(memory_.get());
}

int64_t Workspace::tasks_for(Cycles cost) const {
  if (threads() == 1) return 1;
  const auto tasks =
      static_cast<int64_t>(std::min<double>(cost / kShortestTask, kTasksPerThread * threads()));
  return tasks < threads() ? std::max<int64_t>(tasks, 1) : tasks - tasks % threads();
}

void Workspace::run(int64_t tasks, Cycles cost, int64_t scratch_floats,
                    FunctionRef<void(int64_t, Scratch&)> body) {
  const int64_t stride = round_up(scratch_floats, kLineFloats);
  if (tasks_for(cost) == 1) {
    Scratch scratch{scratch_memory_.at_least(stride)};
    for (int64_t task = 0; task < tasks; ++task) body(task, scratch);
    return;
  }
  if (stride > 0) {
    float* memory = scratch_memory_.at_least(checked_multiply(stride, threads()));
    // Each thread keeps the same part from loop to loop, and so keeps it in its own cache.
    const int64_t part = scratch_memory_.size() / threads() / kLineFloats * kLineFloats;
    for (int thread = 0; thread < threads(); ++thread) scratch_[thread] = {memory + thread * part};
  }
  pool_->parallel_for(tasks, [&](int64_t task, int thread) { body(task, scratch_[thread]); });
}

void Workspace::run_ranges(int64_t count, Cycles cost, FunctionRef<void(Range)> body) {
  const int64_t tasks = std::min(count, tasks_for(cost));
  pool_->parallel_for(tasks, [&](int64_t task, int) { body(Range::part(count, task, tasks)); });
}

}  // namespace trueshape::cpu
