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

// What `kind.scalar` gives. It is several times as fast where the processor multiplies without
// carries.
uint32_t crc(const CrcKind& kind, std::string_view bytes, uint32_t so_far);

}  // namespace trueshape::cpu
