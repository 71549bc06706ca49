#include "io/containers/hdf5/type_messages.h"

#include "io/containers/hdf5/format.h"
#include "io/containers/numbers.h"

namespace trueshape::hdf5 {
namespace {

std::string start_type(TypeClass type_class, uint32_t bits, uint32_t size) {
  constexpr uint32_t kVersion1 = 0x10;
  std::string type;
  append_numbers<uint32_t>(type, {kVersion1 | static_cast<uint32_t>(type_class) | bits << 8, size});
  return type;
}

std::string integer_type(uint32_t size, bool is_signed) {
  std::string type = start_type(TypeClass::kInteger, is_signed ? 8 : 0, size);
  append_numbers<uint16_t>(type, {0, 8 * size});
  return type;
}

std::string float_type(uint32_t size, uint32_t exponent_bits) {
  constexpr uint32_t kLeadingOneIsImplied = 0x20;
  const uint32_t sign_bit = 8 * size - 1;
  const uint32_t mantissa_bits = sign_bit - exponent_bits;
  std::string type = start_type(TypeClass::kFloat, kLeadingOneIsImplied | sign_bit << 8, size);
  append_numbers<uint16_t>(type, {0, 8 * size});
  append_numbers<uint8_t>(type, {mantissa_bits, exponent_bits, 0, mantissa_bits});
  append_number<uint32_t>(type, (1U << (exponent_bits - 1)) - 1);  // bias
  return type;
}

std::string padded_name(std::string name) {
  name.resize(padded_to_8(name.size() + 1));
  return name;
}

std::string complex_part(const std::string& name, uint32_t offset) {
  std::string member = padded_name(name);
  append_numbers<uint32_t>(member, {offset, 0, 0, 0, 0, 0, 0, 0});  // it has no dimensions
  return member + datatype_message(DType::kFloat32);
}

}  // namespace

std::string datatype_message(DType dtype) {
  constexpr uint32_t kUtf8String = 0x101;
  if (is_integer(dtype)) return integer_type(size_of(dtype), !is_unsigned(dtype));
  switch (dtype) {
    case DType::kFloat16:
      return float_type(2, 5);
    case DType::kFloat32:
      return float_type(4, 8);
    case DType::kFloat64:
      return float_type(8, 11);
    case DType::kBFloat16:
      return start_type(TypeClass::kOpaque, 0, 2);
    case DType::kBool:
      return start_type(TypeClass::kEnum, 2, 1) + integer_type(1, true) + padded_name("FALSE") +
             padded_name("TRUE") + std::string{0, 1};
    case DType::kComplex64:
      return start_type(TypeClass::kCompound, 2, 8) + complex_part("r", 0) + complex_part("i", 4);
    case DType::kString:
      return start_type(TypeClass::kVariableLength, kUtf8String, 16) + integer_type(1, false);
    default:
      fail(Code::kUnsupportedOp, "a {} cannot be saved in an HDF5 file", dtype);
  }
}

std::string dataspace_message(const Extents& extents) {
  std::string space;
  append_numbers<uint8_t>(space, {1, extents.size(), 0, 0, 0, 0, 0, 0});  // version and rank
  for (const int64_t extent : extents) append_number(space, extent);
  return space;
}

}  // namespace trueshape::hdf5
