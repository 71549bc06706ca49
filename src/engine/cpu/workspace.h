#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/base/function_ref.h"
#include "core/base/thread_pool.h"

namespace trueshape::cpu {

// Work is estimated in cycles of one core, to within a small factor.
using Cycles = double;

// The share of a core's second-level cache that one task's data should stay within.
constexpr int64_t kCacheFloats = 96 * 1024;

// Regions of scratch memory begin on cache lines.
constexpr int64_t kLineFloats = 16;

// A half-open range. part() gives the `index`-th of `parts` nearly equal parts of [0, total).
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  static Range part(int64_t total, int64_t index, int64_t parts) {
    return {total * index / parts, total * (index + 1) / parts};
  }
  int64_t size() const { return end - begin; }
};

// One thread's memory for the length of a parallel loop.
struct alignas(128) Scratch {
  static constexpr int64_t kNothing = -1;

  float* data = nullptr;
  // Identifies what the thread's previous task left in `data`, so that the next task can reuse it.
  int64_t holds = kNothing;
};

// The threads and temporary memory that kernels work with. It serves one caller at a time. Memory
// grows to the largest demand and stays, so a repeated run allocates nothing.
class Workspace {
 public:
  explicit Workspace(ThreadPool& pool) : pool_(&pool), scratch_(pool.size()) {}

  int threads() const { return pool_->size(); }

  // Into how many tasks to cut work of this cost: a few for each thread, so that they can even out
  // their loads, but none so short that handing it over takes longer than doing it.
  int64_t tasks_for(Cycles cost) const;

  // Runs tasks that cost `cost` in all, each with `scratch_floats` of its thread's memory.
  void run(int64_t tasks, Cycles cost, int64_t scratch_floats,
           FunctionRef<void(int64_t task, Scratch& scratch)> body);

  // Cuts [0, count) into tasks.
  void run_ranges(int64_t count, Cycles cost, FunctionRef<void(Range)> body);

  // Memory for what one parallel loop hands to the next. Valid until the next call.
  float* shared(int64_t floats) { return shared_.at_least(floats); }

 private:
  class Buffer {
   public:
    float* at_least(int64_t floats);
    int64_t size() const { return floats_; }

   private:
    std::shared_ptr<std::byte> memory_;
    int64_t floats_ = 0;
  };

  ThreadPool* pool_;
  std::vector<Scratch> scratch_;
  Buffer scratch_memory_;
  Buffer shared_;
};

}  // namespace trueshape::cpu
