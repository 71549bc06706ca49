#include "engine/cpu/loops.h"

#include <algorithm>

namespace trueshape::cpu {

Strided Strided::broadcast(const float* data, std::span<const int64_t> extents, int rank) {
  Strided result = {data};
  int64_t stride = 1;
  for (size_t i = 1; i <= extents.size(); ++i) {
    const int64_t extent = extents[extents.size() - i];
    result.strides[rank - i] = extent == 1 ? 0 : stride;
    stride *= extent;
  }
  return result;
}

Loops::Loops(std::span<const int64_t> extents, std::span<Strided> inputs) {
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    const bool merges = rank_ > 0 && std::ranges::all_of(inputs, [&](const Strided& input) {
                          return input.strides[rank_ - 1] == input.strides[axis] * extents[axis];
                        });
    if (!merges) extents_[rank_++] = 1;
    extents_[rank_ - 1] *= extents[axis];
    for (Strided& input : inputs) input.strides[rank_ - 1] = input.strides[axis];
  }
  for (; rank_ < 2; ++rank_) {
    extents_ = {1, extents_[0]};
    for (Strided& input : inputs) input.strides = {0, input.strides[0]};
  }
}

int64_t Loops::matrices() const {
  int64_t count = 1;
  for (int axis = 0; axis < rank_ - 2; ++axis) count *= extents_[axis];
  return count;
}

View Loops::matrix(const Strided& input, int64_t index) const {
  const float* data = input.data;
  for (int axis = rank_ - 3; axis >= 0; index /= extents_[axis--]) {
    data += index % extents_[axis] * input.strides[axis];
  }
  return {data, input.strides[rank_ - 2], input.strides[rank_ - 1]};
}

}  // namespace trueshape::cpu
