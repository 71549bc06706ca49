// Keras's Lambda layer. Its function is saved as Python's bytecode, which is read as data and never
// run:
//
//   saved_function  finds the bytes, the defaults and the captured values in the configuration
//   marshal         reads the code object
//   instructions    decodes the opcodes of one version of Python
//   stack_machine   turns them into terms, and compares the readings of all versions
//   evaluator       gives the terms their meaning, with operators, names and formulas
//   tracer          expands each call on tensors, and records it for conversion
#pragma once

#include "frontends/keras/lambda/tracer.h"

namespace trueshape::keras::lambda {

struct Trace {
  std::vector<Step> steps;
  Operand result;
};

// Builds one call of the layer. Whatever cannot be read with certainty is `unsupported-op`.
Trace trace(const LayerCall& call);

// The function in a Lambda's configuration, as Python's text. Empty if it cannot be read.
std::string expression_of(const Json& config);

}  // namespace trueshape::keras::lambda
