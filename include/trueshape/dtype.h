#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace trueshape {

// The type of a tensor's elements.
enum class DType : uint8_t {
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kBool,
  kComplex64,
  kString,   // each element is a std::string of bytes
  kList,     // each element is a std::vector<Tensor>; exists only inside a running graph
  kUnknown,  // what an unsupported op produces; no tensor holds it
};

// NumPy's and TensorFlow's name for the type: "float32", "uint8", "bool", "string".
std::string_view name_of(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);

// The bytes that one element occupies in memory.
size_t size_of(DType dtype);

constexpr bool is_float(DType dtype) { return dtype <= DType::kFloat64; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::kInt8 && dtype <= DType::kUInt64; }
constexpr bool is_unsigned(DType dtype) {
  return dtype >= DType::kUInt8 && dtype <= DType::kUInt64;
}
// Whether elements are plain bytes, which may be copied with memcpy.
constexpr bool is_plain(DType dtype) { return dtype <= DType::kComplex64; }

}  // namespace trueshape
