#pragma once

#include <memory>
#include <span>

#include "trueshape/tensor.h"

namespace trueshape {

// Memory aligned for the widest vectors, with unspecified contents.
std::shared_ptr<std::byte> allocate_aligned(size_t bytes);

// What the engine may do to a Tensor and its users may not.
class TensorAccess {
 public:
  // A tensor whose elements are unspecified, for a caller that will write them all.
  static Tensor uninitialized(DType dtype, Extents extents);

  // Aims `tensor` at other memory without allocating. The caller keeps that memory alive.
  static void repoint(Tensor& tensor, const void* data) { tensor.data_ = const_cast<void*>(data); }

  // Changes the extents without allocating. The caller sees to it that the memory is large enough.
  static void resize(Tensor& tensor, std::span<const int64_t> extents);

  // Whether `tensor` owns its elements and no other tensor shares them.
  static bool is_sole_owner(const Tensor& tensor) { return tensor.owner_.use_count() == 1; }
};

}  // namespace trueshape
