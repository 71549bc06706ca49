// Reads a code object from the output of Python's `marshal.dumps`.
#pragma once

#include "frontends/keras/lambda/object.h"

namespace trueshape::keras::lambda {

// The minor version of Python 3.
using Python = int;

struct CodeObject {
  std::string bytecode;
  Objects constants;
  // The globals, attributes and modules that it mentions.
  std::vector<std::string> names;
  // The parameters, then the other local variables, and last those that it captures.
  std::vector<std::string> variables;
  size_t positional_count = 0;
  size_t parameter_count = 0;  // includes those that are passed only by keyword
  size_t captured_count = 0;
};

// Throws `bad-file` if that Python did not write these bytes, and `unsupported-op` if they are not
// a plain function.
CodeObject unmarshal(const Bytes& bytes, Python python);

}  // namespace trueshape::keras::lambda
