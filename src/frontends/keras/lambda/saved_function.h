// Finds a function in a Lambda's configuration, in each of the forms that Keras has saved it in.
#pragma once

#include <optional>

#include "frontends/keras/lambda/syntax.h"

namespace trueshape::keras::lambda {

struct SavedFunction {
  Syntax syntax;
  // For each parameter and captured variable, the value that the file gives it, if any.
  std::vector<std::optional<Object>> values;
};

// The name under which the file refers to a function that it does not hold.
std::optional<std::string> name_of_function(const Json& saved);

// `arguments` is the layer's setting of that name. Throws `unsupported-op` if it cannot be read.
SavedFunction read_function(const Json& saved, const Json& arguments);

}  // namespace trueshape::keras::lambda
