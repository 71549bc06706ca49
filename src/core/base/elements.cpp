#include "core/base/elements.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/base/fail.h"
#include "core/base/half.h"

namespace trueshape {
namespace {

template <class T>
constexpr bool kIsComplex = std::same_as<T, Complex> || std::same_as<T, std::complex<float>>;

// C++ leaves a float outside an integer's range undefined. TensorFlow gives what x86 does: the
// smallest int32 or int64, which narrower types then wrap.
template <std::integral To>
To truncate(double value) {
  if (std::same_as<To, uint64_t> && value >= 0x1p63 && value < 0x1p64)
    return static_cast<To>(value);
  using Register = std::conditional_t<sizeof(To) == 8 || std::same_as<To, uint32_t>, int64_t, int>;
  constexpr auto kLowest = static_cast<double>(std::numeric_limits<Register>::min());
  const bool fits = value >= kLowest && value < -kLowest;
  return static_cast<To>(fits ? static_cast<Register>(value)
                              : std::numeric_limits<Register>::min());
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::same_as<To, bool>) {
    return value != From{};
  } else if constexpr (kIsComplex<To> && kIsComplex<From>) {
    return To(value);
  } else if constexpr (kIsComplex<To>) {
    return To(static_cast<To::value_type>(value));
  } else if constexpr (kIsComplex<From>) {
    return convert<To>(value.real());
  } else if constexpr (std::integral<To> && std::floating_point<From>) {
    return truncate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

[[noreturn]] void fail_not_a_number(DType dtype) {
  fail(Code::kInvalidOp, "numbers are needed here, not {}", dtype);
}

template <class T>
void copy_objects(const Tensor& from, int64_t from_index, Tensor& to, int64_t to_index,
                  int64_t count) {
  std::copy_n(from.data<T>() + from_index, count, to.mutable_data<T>() + to_index);
}

}  // namespace

template <WideNumber T>
T load(const Tensor& tensor, int64_t index) {
  const auto as = [&]<class Stored>(Stored) { return convert<T>(tensor.data<Stored>()[index]); };
  switch (tensor.dtype()) {
    case DType::kFloat16:
      return convert<T>(widen_float16(tensor.data<uint16_t>()[index]));
    case DType::kBFloat16:
      return convert<T>(widen_bfloat16(tensor.data<uint16_t>()[index]));
    case DType::kFloat32:
      return as(float{});
    case DType::kFloat64:
      return as(double{});
    case DType::kInt8:
      return as(int8_t{});
    case DType::kInt16:
      return as(int16_t{});
    case DType::kInt32:
      return as(int32_t{});
    case DType::kInt64:
      return as(int64_t{});
    case DType::kUInt8:
      return as(uint8_t{});
    case DType::kUInt16:
      return as(uint16_t{});
    case DType::kUInt32:
      return as(uint32_t{});
    case DType::kUInt64:
      return as(uint64_t{});
    // A file may hold any byte where a bool belongs.
    case DType::kBool:
      return convert<T>(tensor.data<uint8_t>()[index] != 0);
    case DType::kComplex64:
      return as(std::complex<float>{});
    default:
      fail_not_a_number(tensor.dtype());
  }
}

template <WideNumber T>
void store(Tensor& tensor, int64_t index, T value) {
  const auto put = [&]<class Stored>(Stored item) { tensor.mutable_data<Stored>()[index] = item; };
  switch (tensor.dtype()) {
    case DType::kFloat16:
      return put(narrow_to_float16(convert<float>(value)));
    case DType::kBFloat16:
      return put(narrow_to_bfloat16(convert<float>(value)));
    case DType::kFloat32:
      return put(convert<float>(value));
    case DType::kFloat64:
      return put(convert<double>(value));
    case DType::kInt8:
      return put(convert<int8_t>(value));
    case DType::kInt16:
      return put(convert<int16_t>(value));
    case DType::kInt32:
      return put(convert<int32_t>(value));
    case DType::kInt64:
      return put(convert<int64_t>(value));
    case DType::kUInt8:
      return put(convert<uint8_t>(value));
    case DType::kUInt16:
      return put(convert<uint16_t>(value));
    case DType::kUInt32:
      return put(convert<uint32_t>(value));
    case DType::kUInt64:
      return put(convert<uint64_t>(value));
    case DType::kBool:
      return put(convert<bool>(value));
    case DType::kComplex64:
      return put(convert<std::complex<float>>(value));
    default:
      fail_not_a_number(tensor.dtype());
  }
}

template double load(const Tensor&, int64_t);
template int64_t load(const Tensor&, int64_t);
template uint64_t load(const Tensor&, int64_t);
template Complex load(const Tensor&, int64_t);
template void store(Tensor&, int64_t, double);
template void store(Tensor&, int64_t, int64_t);
template void store(Tensor&, int64_t, uint64_t);
template void store(Tensor&, int64_t, Complex);

void convert_elements(const Tensor& from, Tensor& to) {
  if (from.dtype() == to.dtype()) {
    copy_elements(from, 0, to, 0, from.size());
    return;
  }
  with_wide_type(from.dtype(), [&]<class T>() {
    for (int64_t i = 0; i < from.size(); ++i) store(to, i, load<T>(from, i));
  });
}

void copy_elements(const Tensor& from, int64_t from_index, Tensor& to, int64_t to_index,
                   int64_t count) {
  if (count == 0) return;
  if (from.dtype() == DType::kString) {
    copy_objects<std::string>(from, from_index, to, to_index, count);
  } else if (from.dtype() == DType::kList) {
    copy_objects<std::vector<Tensor>>(from, from_index, to, to_index, count);
  } else {
    const size_t width = size_of(from.dtype());
    std::memmove(to.mutable_data<std::byte>() + to_index * width,
                 from.data<std::byte>() + from_index * width, count * width);
  }
}

void clear_elements(Tensor& tensor) {
  if (!is_plain(tensor.dtype())) {
    fill_elements(tensor, Tensor(tensor.dtype(), {}));
    return;
  }
  std::fill_n(tensor.mutable_data<std::byte>(), tensor.byte_size(), std::byte{0});
}

void fill_elements(Tensor& tensor, const Tensor& value) {
  if (tensor.size() == 0) return;
  copy_elements(value, 0, tensor, 0, 1);
  for (int64_t filled = 1; filled < tensor.size(); filled *= 2) {
    copy_elements(tensor, 0, tensor, filled, std::min(filled, tensor.size() - filled));
  }
}

Tensor make_scalar(DType dtype, double value) { return make_floats(dtype, {}, {value}); }

Tensor make_floats(DType dtype, Extents extents, const std::vector<double>& values) {
  Tensor tensor(dtype, std::move(extents));
  store_all(tensor, values);
  return tensor;
}

Tensor make_integers(DType dtype, Extents extents, const std::vector<int64_t>& values) {
  Tensor tensor(dtype, std::move(extents));
  store_all(tensor, values);
  return tensor;
}

Tensor make_strings(Extents extents, std::vector<std::string> values) {
  Tensor tensor(DType::kString, std::move(extents));
  std::ranges::move(values, tensor.mutable_data<std::string>());
  return tensor;
}

}  // namespace trueshape
