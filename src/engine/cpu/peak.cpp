#include "engine/cpu/peak.h"

#include <algorithm>
#include <chrono>

#include "engine/cpu/gemm.h"

namespace trueshape::cpu {

double measure_peak_flops(Workspace& workspace) {
  using Clock = std::chrono::steady_clock;
  constexpr int kTrials = 16;
  constexpr int64_t kRows = 2400;
  constexpr int64_t kDepth = 128;
  const int64_t columns = tile_shape().lanes * tile_shape().vectors;
  const int64_t floats = (kDepth + 1) * columns;
  const auto products = static_cast<double>(workspace.threads() * kRows * kDepth * columns);

  // Every row is read from, and written to, the same place.
  const auto run_task = [&](int64_t, Scratch& scratch) {
    std::fill_n(scratch.data, floats, 1.0F);
    multiply(Rows::of({scratch.data, 0}, kRows, kDepth), {scratch.data, columns, columns}, {},
             {scratch.data + kDepth * columns, 0});
  };
  Clock::duration best = Clock::duration::max();
  for (int trial = 0; trial < kTrials; ++trial) {
    const Clock::time_point start = Clock::now();
    workspace.run(workspace.threads(), multiply_cost(products), floats, run_task);
    best = std::min(best, Clock::now() - start);
  }
  return 2 * products / std::chrono::duration<double>(best).count();
}

}  // namespace trueshape::cpu
