#pragma once

#include "core/base/thread_pool.h"
#include "core/ir/evaluation.h"

namespace trueshape::ops {

// Runs independent tasks of one evaluation, on the run's threads where there are any.
inline void for_each_task(const Evaluation& call, int64_t tasks, FunctionRef<void(int64_t)> body) {
  if (ThreadPool* threads = call.environment().threads; threads != nullptr && tasks > 1) {
    threads->parallel_for(tasks, [&](int64_t task, int) { body(task); });
    return;
  }
  for (int64_t task = 0; task < tasks; ++task) body(task);
}

}  // namespace trueshape::ops
