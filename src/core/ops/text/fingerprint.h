// The hash functions whose values trained models depend on.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace trueshape::ops {

// FarmHash's Fingerprint64.
uint64_t fingerprint(std::string_view bytes);
// How TensorFlow folds a second fingerprint into a first.
uint64_t join_fingerprints(uint64_t first, uint64_t second);

using SipKey = std::array<uint64_t, 2>;
// SipHash-2-4.
uint64_t sip_hash(const SipKey& key, std::string_view bytes);

// MurmurHash64A, with TensorFlow's seed.
uint64_t murmur_hash(std::string_view bytes);

}  // namespace trueshape::ops
