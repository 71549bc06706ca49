#include "io/containers/hdf5/checksum.h"

#include <array>
#include <bit>

namespace trueshape::hdf5 {

uint32_t metadata_checksum(std::string_view bytes) {
  constexpr std::array kStirring = {4, 6, 8, 16, 19, 4};
  constexpr std::array kFinishing = {14, 11, 25, 16, 4, 14, 24};
  using Words = std::array<uint32_t, 3>;
  Words state;
  state.fill(0xdeadbeef + static_cast<uint32_t>(bytes.size()));
  // Each round changes the next of the three words.
  const auto word = [&](size_t round) -> uint32_t& { return state[round % 3]; };
  while (!bytes.empty()) {
    Words block{};
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(block.data()), sizeof(block)));
    for (size_t i = 0; i < block.size(); ++i) state[i] += block[i];
    if (bytes.empty()) {
      for (size_t i = 0; i < kFinishing.size(); ++i)
        word(i + 2) = (word(i + 2) ^ word(i + 1)) - std::rotl(word(i + 1), kFinishing[i]);
    } else {
      for (size_t i = 0; i < kStirring.size(); ++i) {
        word(i) = (word(i) - word(i + 2)) ^ std::rotl(word(i + 2), kStirring[i]);
        word(i + 2) += word(i + 1);
      }
    }
  }
  return state[2];
}

}  // namespace trueshape::hdf5
