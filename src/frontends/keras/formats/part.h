// A Keras model's architecture and its weights may come from two files.
#pragma once

#include "frontends/keras/document.h"
#include "frontends/model_format.h"

namespace trueshape {

[[noreturn]] void fail_without_architecture(const std::string& file_name);

// The result is keyed as `weights` is, so it belongs in that file's format. It has no optimizer's
// state.
keras::Document join_parts(keras::Document architecture, keras::Document weights);

}  // namespace trueshape
