#include "engine/runtime/executable.h"

namespace trueshape {
namespace {

bool uses_state(const Plan& plan) {
  return std::ranges::any_of(plan.program.graph().variables(), &Variable::changes) ||
         std::ranges::any_of(plan.steps, [](const Step& step) {
           return step.op && step.op->name().starts_with("Random");
         });
}

}  // namespace

Executable::Executable(Plan plan, State& state, ThreadPool& threads)
    : plan_(std::move(plan)), state_(state), threads_(threads), uses_state_(uses_state(plan_)) {}

std::unique_ptr<Frame> Executable::take_frame() {
  const std::scoped_lock lock(idle_mutex_);
  if (idle_.empty()) return std::make_unique<Frame>(plan_, state_, threads_);
  std::unique_ptr<Frame> frame = std::move(idle_.back());
  idle_.pop_back();
  return frame;
}

std::vector<Tensor> Executable::run(std::span<const Tensor> inputs) {
  std::unique_lock turn(state_.mutex, std::defer_lock);
  if (uses_state_) turn.lock();
  std::unique_ptr<Frame> frame = take_frame();
  std::vector<Tensor> outputs = frame->run(inputs);
  const std::scoped_lock lock(idle_mutex_);
  idle_.push_back(std::move(frame));
  return outputs;
}

}  // namespace trueshape
