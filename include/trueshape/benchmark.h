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

struct Benchmark {
  // Nothing is measured unless its verdict is ok.
  Report report;
  int threads = 0;
  double load_ms = 0;
  double first_result_ms = 0;  // from the start: loading, checking, compiling and one run
  std::vector<double> run_ms;
  size_t peak_memory = 0;  // of the whole process, in bytes
  std::vector<StepCost> steps;
};

struct BenchmarkOptions : Options {
  std::optional<int> threads;
  // By default, as many as take about a second.
  std::optional<int64_t> runs;
};

// Loads a model and times it on `inputs`, or on made-up ones if there are none.
Benchmark benchmark(const std::filesystem::path& model, const BenchmarkOptions& options = {},
                    std::span<const Data> inputs = {});

}  // namespace trueshape
