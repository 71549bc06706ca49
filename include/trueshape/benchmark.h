#pragma once

#include "trueshape/options.h"
#include "trueshape/report.h"

namespace trueshape {

// What one step of a plan costs in one run. A step may stand for several fused layers.
struct StepCost {
  std::string name;    // of the layer or node
  std::string kernel;  // what computes it
  double ms = 0;
  double flops = 0;
};

// One execution of a step, which a loop may repeat.
struct StepCall {
  size_t step = 0;  // in Benchmark::steps
  double start_ms = 0;
  double ms = 0;
};

struct Benchmark {
  // Nothing is measured unless its verdict is ok.
  Report report;
  int threads = 0;
  double load_ms = 0;
  double first_result_ms = 0;  // from the start: loading, checking, compiling and one run
  std::vector<double> run_ms;
  size_t peak_memory = 0;  // of the whole process, in bytes
  double peak_flops = 0;   // a second, of these threads on matrices that stay in cache
  std::vector<StepCost> steps;
  std::vector<StepCall> trace;  // of one run, if it was asked for
};

struct BenchmarkOptions : Options {
  std::optional<int> threads;
  // By default, as many as take about a second.
  std::optional<int64_t> runs;
  bool trace = false;
};

// Loads a model and times it on `inputs`, or on made-up ones if there are none.
Benchmark benchmark(const std::filesystem::path& model, const BenchmarkOptions& options = {},
                    std::span<const Data> inputs = {});

}  // namespace trueshape
