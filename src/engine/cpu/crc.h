#pragma once

#include <cstdint>
#include <string_view>

namespace trueshape::cpu {

// A 32-bit CRC that takes each byte's lowest bit first, and is inverted at both ends.
struct CrcKind {
  uint32_t polynomial;  // with its bits reversed
  // Continues the CRC `so_far` over `bytes`.
  uint32_t (*scalar)(std::string_view bytes, uint32_t so_far);
};

// The same result as `kind.scalar`, several times as fast where there is a carry-less multiply.
uint32_t crc(const CrcKind& kind, std::string_view bytes, uint32_t so_far);

}  // namespace trueshape::cpu
