// The two 16-bit float formats, as bit patterns. Narrowing rounds to nearest, ties to even.
#pragma once

#include <bit>
#include <cstdint>

namespace trueshape {

constexpr float widen_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

constexpr uint16_t narrow_to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if ((bits & 0x7fffffff) > 0x7f800000) return (bits >> 16) | 0x40;  // keep NaN a NaN
  return (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

constexpr float widen_float16(uint16_t bits) {
  const uint32_t sign = uint32_t{bits & 0x8000U} << 16;
  const uint32_t magnitude = uint32_t{bits & 0x7fffU} << 13;
  if ((bits & 0x7c00) == 0x7c00) return std::bit_cast<float>(sign | magnitude | 0x7f800000);
  if ((bits & 0x7c00) == 0) {
    const float subnormal = static_cast<float>(bits & 0x3ff) * 0x1p-24F;
    return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(subnormal));
  }
  return std::bit_cast<float>(sign | (magnitude + ((127 - 15) << 23)));
}

constexpr uint16_t narrow_to_float16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t sign = (bits >> 16) & 0x8000;
  const uint32_t magnitude = bits & 0x7fffffff;
  if (magnitude > 0x7f800000) return sign | 0x7e00;
  if (magnitude >= std::bit_cast<uint32_t>(65520.0F)) return sign | 0x7c00;
  if (magnitude < std::bit_cast<uint32_t>(0x1p-14F)) {
    // Near 0.5 a float's last place is 2^-24, the unit of a subnormal half, so the addition rounds.
    const float aligned = std::bit_cast<float>(magnitude) + 0.5F;
    return sign | (std::bit_cast<uint32_t>(aligned) - std::bit_cast<uint32_t>(0.5F));
  }
  const uint32_t rebiased = magnitude - ((127 - 15) << 23);
  return sign | ((rebiased + 0xfff + ((rebiased >> 13) & 1)) >> 13);
}

}  // namespace trueshape
