#include "core/ir/evaluation.h"

#include "core/base/tensor_access.h"

namespace trueshape {

std::byte* Environment::scratch(size_t bytes) {
  if (bytes > scratch_size_) {
    scratch_ = allocate_aligned(bytes);
    scratch_size_ = bytes;
  }
  return scratch_.get();
}

Tensor Evaluation::take_input(int index) {
  const Tensor& tensor = input(index);
  return inputs_[index].is_last_use && TensorAccess::is_sole_owner(tensor) ? tensor
                                                                           : tensor.clone();
}

Extents Evaluation::resolve(const Shape& sizes) const {
  Extents extents;
  extents.reserve(sizes.size());
  for (const Dim& size : sizes) extents.push_back(resolve(size));
  return extents;
}

}  // namespace trueshape
