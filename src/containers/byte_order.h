#pragma once

#include <algorithm>

#include "trueshape/tensor.h"

namespace trueshape {

// Turns big-endian numbers into little-endian ones, in place.
inline void swap_byte_order(Tensor& tensor) {
  const size_t width = size_of(tensor.dtype()) / (tensor.dtype() == DType::kComplex64 ? 2 : 1);
  char* const bytes = tensor.mutable_data<char>();
  for (size_t at = 0; at < tensor.byte_size(); at += width) {
    std::reverse(bytes + at, bytes + at + width);
  }
}

}  // namespace trueshape
