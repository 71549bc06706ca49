// Reading and writing a tensor's numbers whatever its dtype.
//
// Plain code computes in one of four wide types and converts at each load and store. That keeps
// every reference op to one short loop; the fast kernels are in engine/cpu/.
#pragma once

#include <complex>
#include <concepts>
#include <string>
#include <type_traits>
#include <vector>

#include "trueshape/tensor.h"

namespace trueshape {

using Complex = std::complex<double>;

template <class T>
concept WideNumber = std::same_as<T, double> || std::same_as<T, int64_t> ||
                     std::same_as<T, uint64_t> || std::same_as<T, Complex>;

// Element `index` in row-major order, converted as tf.cast would.
template <WideNumber T>
T load(const Tensor& tensor, int64_t index = 0);
template <WideNumber T>
void store(Tensor& tensor, int64_t index, T value);

template <WideNumber T>
std::vector<T> load_all(const Tensor& tensor) {
  std::vector<T> values(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) values[i] = load<T>(tensor, i);
  return values;
}

template <WideNumber T>
void store_all(Tensor& tensor, const std::vector<T>& values) {
  for (int64_t i = 0; i < tensor.size(); ++i) store<T>(tensor, i, values[i]);
}

// Calls `function.operator()<T>()` with the wide type that holds every value of a real `dtype`.
template <class F>
void with_real_type(DType dtype, const F& function) {
  if (is_float(dtype)) return function.template operator()<double>();
  if (dtype == DType::kUInt64) return function.template operator()<uint64_t>();
  return function.template operator()<int64_t>();
}

// The same for any number type, complex64 included.
template <class F>
void with_wide_type(DType dtype, const F& function) {
  if (dtype == DType::kComplex64) return function.template operator()<Complex>();
  with_real_type(dtype, function);
}

// Converts every element of `from` into `to`, which has as many.
void convert_elements(const Tensor& from, Tensor& to);

// Copies `count` elements between tensors of one dtype, strings and lists included.
void copy_elements(const Tensor& from, int64_t from_index, Tensor& to, int64_t to_index,
                   int64_t count);

// Sets every element to zero, false or the empty string.
void clear_elements(Tensor& tensor);

// Sets every element to the first element of `value`, which has the same dtype.
void fill_elements(Tensor& tensor, const Tensor& value);

Tensor make_scalar(DType dtype, double value);
Tensor make_floats(DType dtype, Extents extents, const std::vector<double>& values);
Tensor make_integers(DType dtype, Extents extents, const std::vector<int64_t>& values);
Tensor make_strings(Extents extents, std::vector<std::string> values);

}  // namespace trueshape
