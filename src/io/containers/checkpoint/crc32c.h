#pragma once

#include <cstdint>
#include <string_view>

namespace trueshape::checkpoint {

// The Castagnoli checksum of `bytes`, continuing from that of the bytes before them.
uint32_t crc32c(std::string_view bytes, uint32_t so_far = 0);

// Masks a checksum as LevelDB does before storing it, so that data which itself holds checksums
// still has a useful CRC.
uint32_t masked(uint32_t crc);

}  // namespace trueshape::checkpoint
