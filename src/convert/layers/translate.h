// Conversion among the three formats that hold layers.
#pragma once

#include "convert/layers/dialect.h"
#include "core/ir/program.h"

namespace trueshape::converting {

// Throws if the target lacks a layer or a setting, but with `allows_unsupported` only notes a
// layer.
keras::Document translate(const keras::Document& source, Dialect target, const LowerOptions& part,
                          bool allows_unsupported, std::vector<Finding>& notes);

}  // namespace trueshape::converting
