#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "trueshape/dtype.h"

namespace trueshape {

// A tensor's size along each axis.
using Extents = std::vector<int64_t>;

// A dense, row-major array. Copies share their elements, so use clone() for a deep copy.
class Tensor {
 public:
  // A null tensor, whose dtype is kUnknown.
  Tensor() = default;

  // A tensor filled with zeros, or with empty strings.
  Tensor(DType dtype, Extents extents);

  // Wraps `data` without copying it. `owner` keeps the data alive; if null, the caller must.
  static Tensor view(DType dtype, Extents extents, const void* data,
                     std::shared_ptr<const void> owner);

  explicit operator bool() const { return dtype_ != DType::kUnknown; }

  DType dtype() const { return dtype_; }
  const Extents& extents() const { return extents_; }
  int rank() const { return static_cast<int>(extents_.size()); }
  // A negative axis counts from the end.
  int64_t extent(int axis) const { return extents_[axis < 0 ? axis + rank() : axis]; }
  int64_t size() const { return size_; }
  size_t byte_size() const { return size_ * size_of(dtype_); }

  // `T` must be the C++ type of dtype(), or std::byte or void.
  template <class T = void>
  const T* data() const {
    return static_cast<const T*>(data_);
  }
  template <class T = void>
  T* mutable_data() {
    return static_cast<T*>(data_);
  }
  template <class T>
  std::span<const T> values() const {
    return {data<T>(), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<T> mutable_values() {
    return {mutable_data<T>(), static_cast<size_t>(size_)};
  }

  Tensor clone() const;
  // A tensor with other extents that shares these elements.
  Tensor reshaped(Extents extents) const;
  // Rows [begin, end) of the first axis, sharing their elements.
  Tensor rows(int64_t begin, int64_t end) const;
  // Converts as tf.cast does. Shares the elements if the type is already right.
  Tensor cast(DType dtype) const;

 private:
  friend class TensorAccess;

  DType dtype_ = DType::kUnknown;
  Extents extents_;
  int64_t size_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

}  // namespace trueshape
