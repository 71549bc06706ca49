// A Squeeze without axes drops whatever has size 1, so the rank of its result depends on the sizes.
#pragma once

#include "core/ir/program.h"

namespace trueshape::tensorflow {

// What it takes a size to be that the inputs leave free.
enum class SizeGuess : uint8_t {
  kNone,        // the result is opaque, so that nothing is derived that some input would belie
  kAboveOne,    // with a note that says so
  kFirstIsOne,  // which becomes a requirement; the others are above one
};

Value squeeze_all(Value x, SizeGuess guess);

// Whether some of the program's shapes are true only for sizes above one.
bool assumes_sizes_above_one(const Program& program);

}  // namespace trueshape::tensorflow
