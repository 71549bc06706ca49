#pragma once

#include <memory>
#include <span>

#include "trueshape/tensor.h"

namespace trueshape {

constexpr size_t kHugePage = 2 << 20;

// Allocates uninitialised memory that is aligned for the widest vectors. A block of kHugePage bytes
// or more asks for huge pages.
std::shared_ptr<std::byte> allocate_aligned(uint64_t bytes);

// What the engine may do to a Tensor and its users may not.
class TensorAccess {
 public:
  // A tensor whose elements are unspecified, for a caller that will write them all.
  static Tensor uninitialized(DType dtype, Extents extents);

  // Points `tensor` at other memory without allocating. The caller keeps that memory alive.
  static void repoint(Tensor& tensor, const void* data) { tensor.data_ = const_cast<void*>(data); }

  // Changes the extents without allocating. The caller must make sure that the memory suffices.
  static void resize(Tensor& tensor, std::span<const int64_t> extents);

  // Makes `tensor` share the elements of `source` under its own extents, without allocating.
  static void share(Tensor& tensor, const Tensor& source) {
    tensor.data_ = source.data_;
    tensor.owner_ = source.owner_;
  }

  // Makes `tensor` an owner of `memory`, which then holds its elements.
  static void adopt(Tensor& tensor, std::shared_ptr<std::byte> memory) {
    tensor.data_ = memory.get();
    tensor.owner_ = std::move(memory);
  }

  // Lets go of the elements. The extents stay, so that refilling the tensor allocates nothing.
  static void release(Tensor& tensor) {
    tensor.data_ = nullptr;
    tensor.owner_.reset();
  }

  // Whether the elements last as long as `tensor` does.
  static bool has_owner(const Tensor& tensor) { return tensor.owner_ != nullptr; }

  // Whether `tensor` owns its elements and no other tensor shares them.
  static bool is_sole_owner(const Tensor& tensor) { return tensor.owner_.use_count() == 1; }
};

}  // namespace trueshape
