#include "io/containers/hdf5/array_type.h"

#include "core/base/stored_tensor.h"
#include "io/containers/hdf5/heaps.h"
#include "io/containers/numbers.h"

namespace trueshape::hdf5 {
namespace {

using Encoding = ArrayType::Encoding;

constexpr int kHighestRank = 32;

DType integer_dtype(uint32_t size, bool is_signed) {
  return parse_dtype(fmt::format("{}int{}", is_signed ? "" : "u", uint64_t{8} * size))
      .value_or(DType::kUnknown);
}

DType float_dtype(uint32_t size, Cursor& properties) {
  properties.skip(5);
  const uint8_t exponent_bits = properties.byte();
  if (size == 2) return exponent_bits == 8 ? DType::kBFloat16 : DType::kFloat16;
  return size == 4 ? DType::kFloat32 : size == 8 ? DType::kFloat64 : DType::kUnknown;
}

// Leaves the dtype unknown if no tensor can hold this type.
ArrayType read_datatype(const File& file, Cursor& message, bool is_enum_base = false) {
  const auto type_class = static_cast<TypeClass>(message.byte() & 0xf);
  const uint64_t bits = message.read_unsigned(3);
  const auto size = message.read<uint32_t>();
  const Encoding order = (bits & 1) != 0 ? Encoding::kBigEndian : Encoding::kLittleEndian;
  const auto continues_with = [&](std::string_view name) {
    return until_zero(message.text(message.remaining())) == name;
  };
  switch (type_class) {
    case TypeClass::kInteger:
      message.skip(4);
      return {integer_dtype(size, (bits & 8) != 0), order, size};
    case TypeClass::kFloat:
      return {float_dtype(size, message), order, size};
    case TypeClass::kString:
      return {DType::kString, Encoding::kPaddedText, size};
    case TypeClass::kVariableLength:
      if ((bits & 0xf) != 1) return {};
      return {DType::kString, Encoding::kHeapText, 8U + file.address_width()};
    case TypeClass::kOpaque:  // h5py lacks bfloat16, so Keras 3 stores it as opaque
      return {size == 2 ? DType::kBFloat16 : DType::kUnknown, Encoding::kLittleEndian, size};
    case TypeClass::kCompound:  // h5py's complex numbers are records of r and i
      if (size != 8 || bits != 2 || !continues_with("r")) return {};
      return {DType::kComplex64, Encoding::kLittleEndian, size};
    case TypeClass::kEnum: {  // h5py's booleans are an enum of FALSE and TRUE
      if (is_enum_base) return {};
      ArrayType base = read_datatype(file, message, true);
      if (base.dtype == DType::kInt8 && continues_with("FALSE")) base.dtype = DType::kBool;
      return base;
    }
  }
  return {};
}

void read_dataspace(Cursor message, ArrayType& type) {
  constexpr uint8_t kNull = 2;
  const uint8_t version = message.byte();
  const uint8_t rank = message.byte();
  const bool has_limits = (message.byte() & 1) != 0;
  if (version == 1) message.skip(5);
  if (version != 1 && message.byte() == kNull) {
    type.extents = type.largest_extents = {0};
    return;
  }
  for (int i = 0; i < rank; ++i) type.extents.push_back(message.length());
  for (int i = 0; i < rank; ++i) {
    type.largest_extents.push_back(has_limits ? message.length() : type.extents[i]);
  }
}

// Counts empty axes as one, so that no later product of these extents overflows either.
bool has_possible_size(const ArrayType& type) {
  int64_t bytes = type.element_size;
  return bytes > 0 && type.extents.size() <= kHighestRank &&
         std::ranges::all_of(type.extents, [&](int64_t extent) {
           return extent >= 0 &&
                  !__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes);
         });
}

Tensor decode_padded_text(const ArrayType& type, const Bytes& stored) {
  Tensor tensor(DType::kString, type.extents);
  ByteReader reader(stored);
  for (std::string& text : tensor.mutable_values<std::string>()) {
    const std::string_view padded = reader.text(type.element_size);
    text = padded.substr(0, padded.find_last_not_of('\0') + 1);
  }
  return tensor;
}

Tensor decode_heap_text(const File& file, const ArrayType& type, const Bytes& stored) {
  Tensor tensor(DType::kString, type.extents);
  Cursor cursor(ByteReader(stored), file.address_width(), file.length_width());
  GlobalHeap heap(file);
  uint64_t total = 0;
  for (std::string& text : tensor.mutable_values<std::string>()) {
    const auto size = cursor.read<uint32_t>();
    const uint64_t collection = cursor.address();
    const auto index = cursor.read<uint32_t>();
    if (size > 0) text = heap.object(collection, index).substr(0, size);
    total += text.size();
    if (total > file.bytes().size()) file.bytes().fail("corrupt: its strings overlap");
  }
  return tensor;
}

}  // namespace

ArrayType read_array_type(const File& file, std::string_view name, std::string_view datatype,
                          std::string_view dataspace) {
  Cursor message = file.over(datatype);
  ArrayType type = read_datatype(file, message);
  if (type.dtype == DType::kUnknown) {
    file.bytes().fail("`{}` holds neither numbers nor strings of a known type", name);
  }
  read_dataspace(file.over(dataspace), type);
  if (!has_possible_size(type)) {
    file.bytes().fail("corrupt: `{}` has the impossible shape {}", name, type.extents);
  }
  type.byte_size = type.element_size;
  for (const int64_t extent : type.extents) type.byte_size *= extent;
  return type;
}

Tensor decode_array(const File& file, const ArrayType& type, const Bytes& stored) {
  if (type.encoding == Encoding::kPaddedText) return decode_padded_text(type, stored);
  if (type.encoding == Encoding::kHeapText) return decode_heap_text(file, type, stored);
  Tensor tensor = StoredTensor(type.dtype, type.extents, stored).read();
  if (type.encoding == Encoding::kBigEndian) {
    tensor = tensor.clone();
    swap_byte_order(tensor);
  }
  return tensor;
}

}  // namespace trueshape::hdf5
