#pragma once

#include <cstdint>
#include <string_view>

namespace trueshape::hdf5 {

constexpr size_t kChecksumSize = 4;

// The checksum after each structure that HDF5 has added since 1.8: Bob Jenkins's lookup3 hash.
uint32_t metadata_checksum(std::string_view bytes);

}  // namespace trueshape::hdf5
