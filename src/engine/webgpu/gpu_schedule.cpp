#include "engine/webgpu/gpu_schedule.h"

#include <map>

#include "core/base/integers.h"

namespace trueshape::webgpu {
namespace {

constexpr int kNone = -1;

class GpuScheduleBuilder {
 public:
  GpuScheduleBuilder(const Plan& plan, GpuSchedule& gpu_schedule)
      : plan_(plan), gpu_schedule_(gpu_schedule), roots_(plan.slots.size()) {
    for (const Operand& result : plan.boundary.inputs) root_of(result.slot).is_read_by_cpu = true;
    for (int position = 0; position < std::ssize(plan.steps); ++position) {
      for (const Operand& input : plan.steps[position].inputs) {
        if (dispatch_of(plan.steps[position])) {
          root_of(input.slot).last_read = position;
        } else {
          root_of(input.slot).is_read_by_cpu = true;
        }
      }
    }
  }

  void write() {
    const auto end = static_cast<int>(plan_.steps.size());
    for (int first = 0, last = 0; first < end; first = ++last) {
      while (last < end && dispatch_of(plan_.steps[last])) ++last;
      if (last > first) add_stage(first, last);
    }
  }

 private:
  // A slot, together with the views of it.
  struct Root {
    int buffer = kNone;
    int last_read = kNone;  // by the GPU
    bool is_read_by_cpu = false;
    bool is_pinned = false;  // whether its buffer must not be given up yet
  };

  Root& root_of(int slot) { return roots_[plan_.slots[slot].root]; }

  // Takes the free buffer that fits best. If none is large enough it grows the largest, and if none
  // is free it adds a new one.
  int take_buffer(int64_t bytes, bool may_be_used) {
    std::vector<int64_t>& sizes = gpu_schedule_.buffer_bytes;
    if (!may_be_used || free_.empty()) {
      sizes.push_back(bytes);
      return static_cast<int>(sizes.size()) - 1;
    }
    const auto fitting = free_.lower_bound(bytes);
    const int buffer =
        free_.extract(fitting == free_.end() ? std::prev(fitting) : fitting).mapped();
    sizes[buffer] = std::max(sizes[buffer], bytes);
    return buffer;
  }

  Transfer give_buffer(int slot) {
    Root& root = root_of(slot);
    root.is_pinned = plan_.slots[slot].kind == Slot::Kind::kConstant;
    const int64_t bytes = product(plan_.slots[slot].shape).value() * sizeof(float);
    // Shaders see most buffers as arrays of vectors.
    root.buffer = take_buffer(round_up(bytes, 4 * sizeof(float)), !root.is_pinned);
    return {slot, root.buffer, bytes};
  }

  void free_if_dead(Root& root, int position) {
    if (root.buffer == kNone || root.is_pinned || root.last_read > position) return;
    free_.emplace(gpu_schedule_.buffer_bytes[root.buffer], root.buffer);
    root.buffer = kNone;
  }

  void add_stage(int first, int end) {
    Stage& stage = gpu_schedule_.stages.emplace_back(Stage{first});
    const auto steps = std::span(plan_.steps).subspan(first, end - first);
    std::vector<bool> is_computed(roots_.size());
    for (const Step& step : steps) {
      for (const auto [slot, is_last_use] : step.inputs) {
        if (root_of(slot).buffer != kNone || is_computed[plan_.slots[slot].root]) continue;
        const Transfer transfer = give_buffer(slot);
        (root_of(slot).is_pinned ? gpu_schedule_.constants : stage.uploads).push_back(transfer);
      }
      is_computed[step.outputs[0]] = true;
    }

    for (int position = first; const Step& step : steps) {
      Launch& launch = stage.launches.emplace_back(Launch{dispatch_of(step)});
      for (const Operand& input : step.inputs) launch.buffers.push_back(root_of(input.slot).buffer);
      const Transfer result = give_buffer(step.outputs[0]);
      launch.buffers.push_back(result.buffer);
      Root& root = root_of(result.slot);
      root.is_pinned = root.is_read_by_cpu;
      if (root.is_read_by_cpu) stage.downloads.push_back(result);
      for (const Operand& input : step.inputs) free_if_dead(root_of(input.slot), position);
      ++position;
    }
    for (const Transfer& download : stage.downloads) {
      root_of(download.slot).is_pinned = false;
      free_if_dead(root_of(download.slot), end);
    }
  }

  const Plan& plan_;
  GpuSchedule& gpu_schedule_;
  std::vector<Root> roots_;
  std::multimap<int64_t, int> free_;  // by size
};

}  // namespace

const Dispatch* dispatch_of(const Step& step) {
  return dynamic_cast<const Dispatch*>(step.op.get());
}

GpuSchedule::GpuSchedule(const Plan& plan) { GpuScheduleBuilder(plan, *this).write(); }

}  // namespace trueshape::webgpu
