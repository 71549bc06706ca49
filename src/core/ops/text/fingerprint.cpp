#include "core/ops/text/fingerprint.h"

#include <bit>
#include <cstring>
#include <utility>

namespace trueshape::ops {
namespace {

using std::rotl;
using std::rotr;

constexpr uint64_t kFarm0 = 0xc3a5c85c97cb3127;
constexpr uint64_t kFarm1 = 0xb492b66fbe98f273;
constexpr uint64_t kFarm2 = 0x9ae16a3b2f90404f;
constexpr uint64_t kMurmur = 0xc6a4a7935bd1e995;

// Up to `width` bytes from `at`, as a little-endian number.
uint64_t word(std::string_view bytes, size_t at, size_t width = 8) {
  const std::string_view part = bytes.substr(at, width);
  uint64_t value = 0;
  if (!part.empty()) std::memcpy(&value, part.data(), part.size());
  return value;
}

uint64_t shift_mix(uint64_t x) { return x ^ (x >> 47); }

struct Pair {
  uint64_t low = 0;
  uint64_t high = 0;

  uint64_t merged(uint64_t factor) const {
    return shift_mix((high ^ shift_mix((low ^ high) * factor)) * factor) * factor;
  }
};

uint64_t fingerprint_up_to_16(std::string_view bytes, uint64_t factor) {
  const size_t size = bytes.size();
  if (size >= 8) {
    const uint64_t head = word(bytes, 0) + kFarm2;
    const uint64_t tail = word(bytes, size - 8);
    return Pair{rotr(tail, 37) * factor + head, (rotr(head, 25) + tail) * factor}.merged(factor);
  }
  if (size >= 4) return Pair{size + (word(bytes, 0, 4) << 3), word(bytes, size - 4)}.merged(factor);
  if (size == 0) return kFarm2;
  const uint64_t head = word(bytes, 0, 1) + (word(bytes, size / 2, 1) << 8);
  const uint64_t tail = size + (word(bytes, size - 1) << 2);
  return shift_mix(head * kFarm2 ^ tail * kFarm0) * kFarm2;
}

uint64_t fingerprint_up_to_64(std::string_view bytes, uint64_t factor) {
  const auto blend = [](uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t salt) {
    return Pair{rotr(a + b, 43) + rotr(c, 30) + d, a + rotr(b + salt, 18) + c};
  };
  const size_t size = bytes.size();
  const uint64_t head = word(bytes, 0) * (size <= 32 ? kFarm1 : kFarm2);
  const Pair ends = blend(head, word(bytes, 8), word(bytes, size - 8) * factor,
                          word(bytes, size - 16) * kFarm2, kFarm2);
  if (size <= 32) return ends.merged(factor);
  return blend(word(bytes, 16) * factor, word(bytes, 24),
               (ends.low + word(bytes, size - 32)) * factor,
               (ends.merged(factor) + word(bytes, size - 24)) * factor, head)
      .merged(factor);
}

// The state of the fingerprint of a long text, which takes in 64 bytes at a time.
struct FarmState {
  static Pair stir(std::string_view half, uint64_t low, uint64_t high) {
    const uint64_t first = low + word(half, 0);
    const uint64_t sum = first + word(half, 8) + word(half, 16);
    const uint64_t last = word(half, 24);
    return {sum + last, rotr(high + first + last, 21) + rotr(sum, 44) + first};
  }

  void absorb(std::string_view block, uint64_t factor, uint64_t weight) {
    x = rotr(x + y + v.low + word(block, 8), 37) * factor ^ w.high * weight;
    y = rotr(y + v.high + word(block, 48), 42) * factor + v.low * weight + word(block, 40);
    z = rotr(z + w.low, 33) * factor;
    v = stir(block, v.high * factor, x + w.low);
    w = stir(block.substr(32), z + w.high, y + word(block, 16));
    std::swap(x, z);
  }

  uint64_t x = 81 * kFarm2;
  uint64_t y = 81 * kFarm1 + 113;
  uint64_t z = shift_mix(y * kFarm2 + 113) * kFarm2;
  Pair v;
  Pair w;
};

uint64_t fingerprint_of_long(std::string_view bytes) {
  FarmState state;
  state.x += word(bytes, 0);
  for (size_t at = 0; at + 64 < bytes.size(); at += 64) state.absorb(bytes.substr(at), kFarm1, 1);
  auto& [x, y, z, v, w] = state;
  const uint64_t factor = kFarm1 + 2 * (z & 0xff);
  w.low += (bytes.size() - 1) % 64;
  v.low += w.low;
  w.low += v.low;
  state.absorb(bytes.substr(bytes.size() - 64), factor, 9);
  return Pair{Pair{v.low, w.low}.merged(factor) + shift_mix(y) * kFarm0 + z,
              Pair{v.high, w.high}.merged(factor) + x}
      .merged(factor);
}

void sip_rounds(std::array<uint64_t, 4>& v, int count) {
  const auto mix = [](uint64_t& sum, uint64_t& other, int turn) {
    sum += other;
    other = rotl(other, turn) ^ sum;
  };
  for (int round = 0; round < count; ++round) {
    mix(v[0], v[1], 13);
    mix(v[2], v[3], 16);
    v[0] = rotl(v[0], 32);
    mix(v[2], v[1], 17);
    mix(v[0], v[3], 21);
    v[2] = rotl(v[2], 32);
  }
}

}  // namespace

uint64_t fingerprint(std::string_view bytes) {
  const uint64_t factor = kFarm2 + 2 * bytes.size();
  if (bytes.size() <= 16) return fingerprint_up_to_16(bytes, factor);
  return bytes.size() <= 64 ? fingerprint_up_to_64(bytes, factor) : fingerprint_of_long(bytes);
}

uint64_t join_fingerprints(uint64_t first, uint64_t second) {
  return shift_mix(shift_mix((first ^ kMurmur ^ shift_mix(second * kMurmur) * kMurmur) * kMurmur) *
                   kMurmur);
}

uint64_t sip_hash(const SipKey& key, std::string_view bytes) {
  std::array<uint64_t, 4> v = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                               key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
  for (size_t at = 0; at <= bytes.size(); at += 8) {
    const bool is_last = at + 8 > bytes.size();
    const uint64_t block = word(bytes, at) | (is_last ? uint64_t{bytes.size()} << 56 : 0);
    v[3] ^= block;
    sip_rounds(v, 2);
    v[0] ^= block;
  }
  v[2] ^= 0xff;
  sip_rounds(v, 4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

uint64_t murmur_hash(std::string_view bytes) {
  uint64_t hash = 0xdecafcaffe ^ bytes.size() * kMurmur;
  for (size_t at = 0; at < bytes.size(); at += 8) {
    const uint64_t block = word(bytes, at);
    hash =
        (hash ^ (at + 8 <= bytes.size() ? shift_mix(block * kMurmur) * kMurmur : block)) * kMurmur;
  }
  return shift_mix(shift_mix(hash) * kMurmur);
}

}  // namespace trueshape::ops
