#pragma once

#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// Finds each weight of `model` among the document's, and fills in `stored` and `extra_weights`.
void bind_weights(const Document& document, Layer& model);

// A key of a .keras file in the one spelling that all versions and systems agree on.
std::string canonical_path(std::string_view path);

}  // namespace trueshape::keras
