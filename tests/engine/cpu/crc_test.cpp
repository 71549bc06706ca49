#include "engine/cpu/crc.h"

#include <random>
#include <string>

#include <gmock/gmock.h>

#include "engine/cpu/simd_target.h"

namespace trueshape::cpu {
namespace {

template <uint32_t kPolynomial>
uint32_t bit_by_bit(std::string_view bytes, uint32_t so_far) {
  uint32_t remainder = ~so_far;
  for (const unsigned char byte : bytes) {
    remainder ^= byte;
    for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ (remainder & 1) * kPolynomial;
  }
  return ~remainder;
}

TEST(Crc, IsThePlainOneAtAnyLengthAndAddress) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::string bytes(20'000, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  for (const SimdTarget target : supported_simd_targets()) {
    const ScopedSimdTarget scope(target);
    for (const CrcKind kind : {CrcKind{0xedb88320, bit_by_bit<0xedb88320>},
                               CrcKind{0x82f63b78, bit_by_bit<0x82f63b78>}}) {
      for (const size_t size : {0, 8191, 8192, 8193, 8319, 8320, 19'999}) {
        const std::string_view part = std::string_view(bytes).substr(size % 2, size);
        const uint32_t so_far = random();
        EXPECT_EQ(crc(kind, part, so_far), kind.scalar(part, so_far)) << size;
      }
    }
  }
}

}  // namespace
}  // namespace trueshape::cpu
