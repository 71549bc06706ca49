#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "engine/cpu/formula.h"

namespace trueshape::cpu {

constexpr int kMaxRank = 8;
using Strides = std::array<int64_t, kMaxRank>;

// A tensor to read, with a stride for each axis of the result. Zero repeats it along that axis.
struct Strided {
  const float* data = nullptr;
  Strides strides = {};

  // A dense tensor, broadcast to `rank` axes as NumPy would.
  static Strided broadcast(const float* data, std::span<const int64_t> extents, int rank);
};

// The nested loops over a dense result, as few as the inputs allow and at least two. Axes of size
// one are dropped, and adjacent axes are merged if every input steps through them evenly.
class Loops {
 public:
  // The inputs' strides are changed to match.
  Loops(std::span<const int64_t> extents, std::span<Strided> inputs);

  int rank() const { return rank_; }
  int64_t extent(int axis) const { return extents_[axis]; }
  // The innermost two loops make a matrix.
  int64_t rows() const { return extents_[rank_ - 2]; }
  int64_t columns() const { return extents_[rank_ - 1]; }
  int64_t matrices() const;

  // The `index`-th matrix of an input.
  View matrix(const Strided& input, int64_t index) const;

 private:
  int rank_ = 0;
  Strides extents_ = {};
};

}  // namespace trueshape::cpu
