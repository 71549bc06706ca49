#pragma once

#include "core/ir/node.h"

namespace trueshape::ops {

// Returns a size that decides a rank or a window. Such a size is unsupported unless it is constant.
inline int64_t constant_size(Value x, int64_t axis, std::string_view role) {
  if (x.dim(axis).is_constant()) return x.dim(axis).value();
  // A size that comes from the inputs' free sizes will be a constant once there is data.
  if (x.node().follows_opaque || x.dim(axis).lineage.input_axes != 0) throw TypeNotKnown();
  fail(Code::kUnsupportedOp, "the shape of {}, {}, must not depend on data", role, x.shape());
}

}  // namespace trueshape::ops
