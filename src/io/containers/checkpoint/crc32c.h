#pragma once

#include <cstdint>
#include <string_view>

namespace trueshape::checkpoint {

// The Castagnoli checksum of `bytes`, continuing from that of the bytes before them.
uint32_t crc32c(std::string_view bytes, uint32_t so_far = 0);

// How LevelDB stores a checksum, so that data holding checksums can be checked again.
uint32_t masked(uint32_t crc);

}  // namespace trueshape::checkpoint
