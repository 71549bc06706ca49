// Conversion among the three formats that hold layers.
#pragma once

#include "convert/layers/dialect.h"
#include "core/ir/program.h"

namespace trueshape::converting {

// Throws if the target lacks a layer or a setting. With `allows_unsupported`, a missing layer is
// only a warning in `notes`.
keras::Document translate(const keras::Document& source, Dialect target, const LowerOptions& part,
                          bool allows_unsupported, std::vector<Finding>& notes);

}  // namespace trueshape::converting
