// Numbers as files hold them.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "core/base/bytes.h"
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

// Appends a run of little-endian fields of one type.
template <class T>
void append_numbers(std::string& out, std::initializer_list<uint64_t> values) {
  for (const uint64_t value : values) append_number(out, static_cast<T>(value));
}

}  // namespace trueshape
