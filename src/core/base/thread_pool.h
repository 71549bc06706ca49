#pragma once

#include <cstdint>
#include <memory>

#include "core/base/function_ref.h"

namespace trueshape {

// Threads for short parallel loops that follow each other closely.
//
// Thread t starts on the t-th stripe of every loop, so the rows that it wrote in one op are still
// in its cache for the next. A thread that finishes early steals tasks from the ends of other
// stripes, so a descheduled worker delays only the task that it is running. Workers flush
// subnormals, so a caller whose tasks compute with floats must do the same.
class ThreadPool {
 public:
  // `threads` includes the calling thread. If the system grants fewer, the pool is smaller.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const;

  // Calls `body` once for each task in [0, tasks), and allocates nothing. `thread` is below size()
  // and is unique among this call's running tasks: use it to pick scratch memory, never to decide a
  // result. If a task throws, tasks not yet begun are dropped and the exception is rethrown here.
  // While the pool is busy, a nested or concurrent call runs all its tasks itself, as thread 0.
  void parallel_for(int64_t tasks, FunctionRef<void(int64_t task, int thread)> body);

 private:
  class Team;
  std::shared_ptr<Team> team_;
};

}  // namespace trueshape
