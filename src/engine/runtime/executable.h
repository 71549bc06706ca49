#pragma once

#include <mutex>

#include "engine/runtime/frame.h"

namespace trueshape {

// A plan that any number of threads may run at once. It keeps a frame for each of them.
class Executable {
 public:
  // The state and the threads must outlive it.
  Executable(Plan plan, State& state, ThreadPool& threads);

  const Plan& plan() const { return plan_; }

  std::vector<Tensor> run(std::span<const Tensor> inputs);
  // An idle frame, or a new one.
  std::unique_ptr<Frame> take_frame();

 private:
  Plan plan_;
  State& state_;
  ThreadPool& threads_;
  bool uses_state_;
  std::mutex idle_mutex_;
  std::vector<std::unique_ptr<Frame>> idle_;
};

}  // namespace trueshape
