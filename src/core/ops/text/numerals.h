// Numbers as text, and back.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// The parts of a printf conversion.
struct NumberFormat {
  std::string flag;  // none, or one of " +-0#"
  int64_t width = -1;
  int64_t precision = -1;
  char notation = 'f';  // of floats: 'f', 'e' or 'g'
};

// As tf.as_string does, for every dtype.
Value as_string(Value x, const NumberFormat& format = {});

// A string that is no number of that type is a finding.
Value parse_numbers(Value x, DType dtype);

}  // namespace trueshape::ops
