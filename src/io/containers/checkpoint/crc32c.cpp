#include "io/containers/checkpoint/crc32c.h"

#include <array>
#include <bit>
#include <cstring>

#include "engine/cpu/crc.h"

namespace trueshape::checkpoint {
namespace {

constexpr uint32_t kPolynomial = 0x82f63b78;

// Table k holds the effect of a byte that is followed by k more, so eight bytes take one step. The
// tables are made when first needed, since they would add 8 KB to a browser's download.
auto make_tables() {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * kPolynomial);
      table[byte] = crc;
    }
  }
  return tables;
}

uint32_t crc_by_tables(std::string_view bytes, uint32_t so_far) {
  static const auto kTables = make_tables();
  uint32_t crc = ~so_far;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    const auto effect = [word](int i) { return kTables[7 - i][(word >> (8 * i)) & 0xff]; };
    crc = effect(0) ^ effect(1) ^ effect(2) ^ effect(3) ^ effect(4) ^ effect(5) ^ effect(6) ^
          effect(7);
  }
  for (const unsigned char byte : bytes) crc = (crc >> 8) ^ kTables[0][(crc ^ byte) & 0xff];
  return ~crc;
}

}  // namespace

uint32_t crc32c(std::string_view bytes, uint32_t so_far) {
  return cpu::crc({kPolynomial, crc_by_tables}, bytes, so_far);
}

uint32_t masked(uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8; }

}  // namespace trueshape::checkpoint
