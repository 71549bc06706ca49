#pragma once

#include <functional>

#include "core/base/bytes.h"
#include "trueshape/tensor.h"

namespace trueshape {

// A tensor in a file. Its type is known at once; its elements are read only when asked for, so
// checking a model touches no weights.
class StoredTensor {
 public:
  StoredTensor() = default;
  // `read` may be called any number of times and from any thread.
  StoredTensor(DType dtype, Extents extents, std::function<Tensor()> read);
  explicit StoredTensor(Tensor tensor);
  // Little-endian elements that fill `bytes` exactly.
  StoredTensor(DType dtype, Extents extents, Bytes bytes);

  explicit operator bool() const { return dtype_ != DType::kUnknown; }
  DType dtype() const { return dtype_; }
  const Extents& extents() const { return extents_; }
  int64_t size() const;

  // Returns the elements, without a copy where possible. Nothing is cached, so that dequantised
  // weights can be freed once they are packed.
  Tensor read() const;
  // The same, but the elements may lie at any address, as they do in Keras's archives. That spares
  // a copy to a caller that reads them only with memcpy or unaligned vector loads.
  Tensor read_unaligned() const { return read_(); }

 private:
  DType dtype_ = DType::kUnknown;
  Extents extents_;
  std::function<Tensor()> read_;
};

}  // namespace trueshape
