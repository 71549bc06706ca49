#include "run/benchmark.h"

#include "api/for_cpp.h"

namespace trueshape {

Benchmark benchmark(const std::filesystem::path& model, const BenchmarkOptions& options,
                    std::span<const Data> inputs) {
  return run_for_cpp([&] { return benchmark_file(model, options, inputs); });
}

}  // namespace trueshape
