#pragma once

#include <cstdint>
#include <string_view>

namespace trueshape::hdf5 {

constexpr size_t kChecksumSize = 4;

// What follows the structures that HDF5 has had since 1.8: Bob Jenkins's hash, lookup3.
uint32_t metadata_checksum(std::string_view bytes);

}  // namespace trueshape::hdf5
