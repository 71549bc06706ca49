// Random numbers that follow from a key and a counter, bit for bit as TensorFlow's stateless ops
// give them. The generator is Philox 4x32-10, of Salmon et al., "Parallel Random Numbers".
#pragma once

#include "core/ops/array/source.h"

namespace trueshape::ops {

struct PhiloxState {
  Value key;      // uint64 [1]
  Value counter;  // uint64 [2], the low half first
};

// From a vector of two integers.
PhiloxState philox_state(Value seed);

Value philox_floats(const PhiloxState& state, Random::Distribution distribution, DType dtype,
                    const Shape& shape);
// Integers of 32 or 64 bits, all equally likely.
Value philox_bits(const PhiloxState& state, DType dtype, const Shape& shape);

}  // namespace trueshape::ops
