#pragma once

#include "core/ir/node.h"

namespace trueshape::ops {

// For a size that decides a rank or a window. One that is not a constant is unsupported.
inline int64_t constant_size(Value x, int64_t axis, std::string_view role) {
  if (x.dim(axis).is_constant()) return x.dim(axis).value();
  // What follows from the inputs' free sizes will be a constant once there is data.
  if (x.node().follows_opaque || x.dim(axis).lineage.input_axes != 0) throw TypeNotKnown();
  fail(Code::kUnsupportedOp, "the shape of {}, {}, must not depend on data", role, x.shape());
}

}  // namespace trueshape::ops
