// No library fits here. On an AMD EPYC, zlib checks 4 GB a second and lacks CRC-32C, while this
// code checks 12 GB. ISA-L checks 22 GB, but Debian has it only as a shared library, which adds 0.1
// ms to every start of the command, and its fast code is assembly that WebAssembly cannot use.

#include "engine/cpu/crc.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/crc.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

// x to the `power`, modulo the polynomial, shifted for a carry-less product of bit-reversed values.
uint64_t power_of_x(uint32_t polynomial, int power) {
  uint32_t remainder = 1U << 31;
  for (; power > 0; --power) remainder = (remainder >> 1) ^ ((remainder & 1) * polynomial);
  return uint64_t{remainder} << 1;
}

// A CRC is a remainder, so a block may be replaced by a product with the same remainder that lies
// one block further on. That folds the whole message into its last block.
uint32_t folded_crc(const CrcKind& kind, std::string_view bytes, uint32_t so_far) {
  // Enough independent products to hide their latency.
  constexpr int kVectors = 8;
  constexpr size_t kBlock = 16 * kVectors;
  // For fewer bytes, computing the two factors takes longer than folding saves.
  constexpr size_t kWorthwhile = 8 << 10;
  if (bytes.size() < kWorthwhile) return kind.scalar(bytes, so_far);

  const hn::Full128<uint64_t> words;
  const hn::Full128<uint8_t> octets;
  const uint64_t powers[] = {power_of_x(kind.polynomial, 8 * kBlock + 32),
                             power_of_x(kind.polynomial, 8 * kBlock - 32)};
  const auto factors = hn::LoadU(words, powers);
  const auto* next = reinterpret_cast<const uint8_t*>(bytes.data());
  hn::Vec<decltype(words)> block[kVectors];
  for (auto& vector : block) {
    vector = hn::BitCast(words, hn::LoadU(octets, next));
    next += 16;
  }
  const uint64_t start[] = {~so_far, 0};
  block[0] = hn::Xor(block[0], hn::LoadU(words, start));
  for (bytes.remove_prefix(kBlock); bytes.size() >= kBlock; bytes.remove_prefix(kBlock)) {
    TRUESHAPE_UNROLL
    for (auto& vector : block) {
      const auto moved = hn::Xor(hn::CLMulLower(vector, factors), hn::CLMulUpper(vector, factors));
      vector = hn::Xor(moved, hn::BitCast(words, hn::LoadU(octets, next)));
      next += 16;
    }
  }
  uint64_t last[2 * kVectors];
  TRUESHAPE_UNROLL
  for (int i = 0; i < kVectors; ++i) hn::StoreU(block[i], words, last + 2 * i);
  return kind.scalar(bytes, kind.scalar({reinterpret_cast<const char*>(last), kBlock}, ~0U));
}

#else

uint32_t folded_crc(const CrcKind& kind, std::string_view bytes, uint32_t so_far) {
  return kind.scalar(bytes, so_far);
}

#endif

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {

uint32_t crc(const CrcKind& kind, std::string_view bytes, uint32_t so_far) {
  return TRUESHAPE_DISPATCH(folded_crc)(kind, bytes, so_far);
}

}  // namespace trueshape::cpu
#endif
