#include "core/ops/text/fingerprint.h"

#include <farmhash.h>
#include <highwayhash/sip_hash.h>

namespace trueshape::ops {
namespace {

// For join_fingerprints and murmur_hash, which none of Debian's libraries has.
constexpr uint64_t kMurmur = 0xc6a4a7935bd1e995;

uint64_t shift_mix(uint64_t x) { return x ^ (x >> 47); }

}  // namespace

uint64_t fingerprint(std::string_view bytes) {
  return util::Fingerprint64(bytes.data(), bytes.size());
}

uint64_t join_fingerprints(uint64_t first, uint64_t second) {
  return shift_mix(shift_mix((first ^ kMurmur ^ shift_mix(second * kMurmur) * kMurmur) * kMurmur) *
                   kMurmur);
}

uint64_t sip_hash(const SipKey& key, std::string_view bytes) {
  return highwayhash::SipHash({key[0], key[1]}, bytes.data(), bytes.size());
}

uint64_t murmur_hash(std::string_view bytes) {
  uint64_t hash = 0xdecafcaffe ^ bytes.size() * kMurmur;
  for (size_t at = 0; at < bytes.size(); at += 8) {
    uint64_t block = 0;
    const bool is_whole = bytes.copy(reinterpret_cast<char*>(&block), 8, at) == 8;
    hash = (hash ^ (is_whole ? shift_mix(block * kMurmur) * kMurmur : block)) * kMurmur;
  }
  return shift_mix(shift_mix(hash) * kMurmur);
}

}  // namespace trueshape::ops
