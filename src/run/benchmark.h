// The work of `benchmark`, which trueshape/benchmark.h describes.
#pragma once

#include "trueshape/benchmark.h"

namespace trueshape {

Benchmark benchmark_file(const std::filesystem::path& model, const BenchmarkOptions& options,
                         std::span<const Data> inputs);

}  // namespace trueshape
