#include "bindings/narrowing.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace trueshape::bindings {

Tensor narrowed(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::kString || dtype == DType::kBool || dtype == DType::kInt32) return tensor;
  if (is_float(dtype)) return tensor.cast(DType::kFloat32);
  if (!is_integer(dtype))
    throw std::range_error("an output is " + std::string(name_of(dtype)) +
                           ", which JavaScript lacks");
  const auto is_too_large = [](double value) {
    using Limits = std::numeric_limits<int32_t>;
    return value < Limits::min() || value > Limits::max();
  };
  if (size_of(dtype) >= sizeof(int32_t) &&
      std::ranges::any_of(tensor.cast(DType::kFloat64).values<double>(), is_too_large)) {
    throw std::range_error("an output has an integer that int32 cannot hold");
  }
  return tensor.cast(DType::kInt32);
}

}  // namespace trueshape::bindings
