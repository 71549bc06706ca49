// Walking tensors by strides, which broadcasting, transposing, slicing and reducing are built on.
#pragma once

#include <span>

#include "core/base/function_ref.h"
#include "trueshape/tensor.h"

namespace trueshape::ops {

// Where a tensor's elements lie, as seen from some index space.
struct Layout {
  int64_t offset = 0;
  std::vector<int64_t> strides;
};

Layout row_major(std::span<const int64_t> extents);
// How a tensor of `extents` is read when it is broadcast to `rank` axes.
Layout broadcast_layout(std::span<const int64_t> extents, int rank);

// Visits every index within `extents` in row-major order, giving its offset under each layout.
void for_each_offset(std::span<const int64_t> extents, std::span<const Layout> layouts,
                     FunctionRef<void(const int64_t* offsets)> visit);

// Visits each element of `result`, giving the offsets of the operands that broadcast to it.
void for_each_broadcast(const Tensor& result, std::initializer_list<const Tensor*> operands,
                        FunctionRef<void(int64_t index, const int64_t* offsets)> visit);

// Copies a block of `extents` between two tensors of any one dtype.
void copy_strided(std::span<const int64_t> extents, const Tensor& from, Layout from_layout,
                  Tensor& to, Layout to_layout);

// A tensor seen as [outer, length, inner] around one axis.
struct AroundAxis {
  AroundAxis(std::span<const int64_t> extents, int axis);

  int64_t outer;
  int64_t length;
  int64_t inner;

  int64_t lane_count() const { return outer * inner; }
  // The offset of element `i` of a lane, which is a line of `length` elements along the axis.
  int64_t at(int64_t lane, int64_t i) const {
    return (lane / inner * length + i) * inner + lane % inner;
  }
};

}  // namespace trueshape::ops
