// A Keras model's architecture and its weights may come from two files.
#pragma once

#include "frontends/keras/document.h"
#include "frontends/model_format.h"

namespace trueshape {

[[noreturn]] void fail_without_architecture(const std::string& file_name);

// Combines the two documents, and drops the optimizer's state. The result is keyed as `weights` is,
// so it must be saved in that file's format.
keras::Document join_parts(keras::Document architecture, keras::Document weights);

}  // namespace trueshape
