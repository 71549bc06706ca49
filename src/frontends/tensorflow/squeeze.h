// A Squeeze without axes drops whatever has size 1, so the rank of its result depends on the sizes.
#pragma once

#include "core/ir/program.h"

namespace trueshape::tensorflow {

// What such a Squeeze assumes about a size that the inputs leave free.
enum class SizeGuess : uint8_t {
  kNone,        // nothing; the result is opaque, so no inferred shape can be wrong
  kAboveOne,    // the size is above one, and a note says so
  kFirstIsOne,  // the first is 1, which becomes a requirement; the others are above one
};

Value squeeze_all(Value x, SizeGuess guess);

// Whether some of the program's shapes are true only for sizes above one.
bool assumes_sizes_above_one(const Program& program);

}  // namespace trueshape::tensorflow
