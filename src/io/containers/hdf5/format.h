// What the reader and the writer agree on. Names follow the HDF5 File Format Specification.
#pragma once

#include <cstdint>
#include <string_view>

namespace trueshape::hdf5 {

constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
constexpr uint64_t kNoAddress = ~uint64_t{0};

enum class MessageType : uint8_t {
  kDataspace = 0x01,
  kLinkInfo = 0x02,
  kDatatype = 0x03,
  kFillValue = 0x05,
  kLink = 0x06,
  kExternalFiles = 0x07,
  kLayout = 0x08,
  kGroupInfo = 0x0a,
  kFilters = 0x0b,
  kAttribute = 0x0c,
  kContinuation = 0x10,
  kSymbolTable = 0x11,
  kAttributeInfo = 0x15,
};

enum class TypeClass : uint8_t {
  kInteger = 0,
  kFloat = 1,
  kString = 3,
  kOpaque = 5,
  kCompound = 6,
  kEnum = 8,
  kVariableLength = 9,
};

enum class Layout : uint8_t { kCompact, kContiguous, kChunked };

constexpr uint64_t padded_to_8(uint64_t size) { return (size + 7) & ~uint64_t{7}; }

}  // namespace trueshape::hdf5
