// The type and shape of a dataset or an attribute, and its elements as a tensor.
#pragma once

#include "io/containers/hdf5/file.h"
#include "trueshape/tensor.h"

namespace trueshape::hdf5 {

struct ArrayType {
  // How elements are stored in the file. Only kLittleEndian matches their form in memory.
  enum class Encoding : uint8_t { kLittleEndian, kBigEndian, kPaddedText, kHeapText };

  DType dtype = DType::kUnknown;
  Encoding encoding = Encoding::kLittleEndian;
  uint32_t element_size = 0;
  Extents extents;
  Extents largest_extents;  // how far a dataset may grow; negative for no limit
  uint64_t byte_size = 0;
};

// Reads the bodies of the datatype and dataspace messages. Findings call the array `name`.
ArrayType read_array_type(const File& file, std::string_view name, std::string_view datatype,
                          std::string_view dataspace);

// `stored` has type.byte_size bytes.
Tensor decode_array(const File& file, const ArrayType& type, const Bytes& stored);

}  // namespace trueshape::hdf5
