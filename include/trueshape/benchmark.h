#pragma once

#include "trueshape/options.h"
#include "trueshape/report.h"

namespace trueshape {

// What one step of a plan costs in one run. A step may stand for several fused layers.
struct StepCost {
  std::string name;    // of the layer or node
  std::string kernel;  // the kernel that computes the step
  double ms = 0;
  double flops = 0;
};

// One execution of a step, which a loop may repeat.
struct StepCall {
  size_t step = 0;  // an index into Benchmark::steps
  double start_ms = 0;
  double ms = 0;
};

struct Benchmark {
  // Nothing is measured unless the report's verdict is ok.
  Report report;
  int threads = 0;
  double load_ms = 0;
  double first_result_ms = 0;  // from the start: loading, checking, compiling and one run
  std::vector<double> run_ms;
  size_t peak_memory = 0;  // of the whole process, in bytes
  // The FLOP/s that these threads reach on matrices that fit in cache.
  double peak_flops = 0;
  std::vector<StepCost> steps;
  std::vector<StepCall> trace;  // the steps of one run, if BenchmarkOptions::trace is set
};

struct BenchmarkOptions : Options {
  std::optional<int> threads;
  // The number of timed runs. By default, as many as fit in about a second.
  std::optional<int64_t> runs;
  bool trace = false;
};

// Loads a model and times it on `inputs`, or on generated data if `inputs` is empty.
Benchmark benchmark(const std::filesystem::path& model, const BenchmarkOptions& options = {},
                    std::span<const Data> inputs = {});

}  // namespace trueshape
