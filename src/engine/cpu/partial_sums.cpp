#include "engine/cpu/partial_sums.h"

#include <algorithm>
#include <bit>

#include "engine/cpu/reduction.h"

namespace trueshape::cpu {
namespace {

// Returns a power of two, since most machines' thread counts divide that evenly.
int64_t count_chunks(int64_t length, int64_t least, int64_t floats) {
  constexpr int64_t kMostChunks = 32;
  constexpr int64_t kMostFloats = 1 << 19;
  const int64_t most = std::min(kMostChunks, kMostFloats / std::max<int64_t>(floats, 1));
  return std::bit_floor<uint64_t>(std::max<int64_t>(std::min(length / least, most), 1));
}

}  // namespace

PartialSums::PartialSums(Workspace& workspace, int64_t length, int64_t least, int64_t floats,
                         float* result)
    : workspace_(workspace),
      length_(length),
      floats_(floats),
      chunks_(count_chunks(length, least, floats)),
      result_(result),
      partials_(chunks_ == 1 ? result : workspace.shared(chunks_ * floats)) {}

void PartialSums::add_up() const {
  if (chunks_ > 1) reduce(workspace_, Reduction::kSum, {1, chunks_, floats_}, partials_, result_);
}

}  // namespace trueshape::cpu
