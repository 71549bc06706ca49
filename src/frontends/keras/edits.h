// Changes to a Keras document's layers. New weights use Keras's default initializers with a
// repeatable seed. Replacing a weight also discards the saved optimizer state.
#pragma once

#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// The layers on the path from an output back to an input. The path enters nested models, and
// follows the first operand of each layer.
std::vector<const Layer*> layers_behind_output(const Layer& model, size_t output);

// The last layer with weights before an output, if it is Dense or a convolution, and otherwise
// null.
const Layer* find_head(const Layer& model, size_t output);

// Changes a setting of a layer. For a wrapper, it changes the setting of the wrapped layers.
void change_setting(Document& document, const std::string& layer, std::string_view key,
                    const Json& value);

// Gives the head of an output new weights for this many units or filters. If there is only one
// unit, a softmax becomes a sigmoid.
void resize_head(Document& document, size_t output, int64_t units);

// Inserts a layer without settings, such as Flatten, before a Dense layer, and resizes the Dense
// layer's kernel for `features` inputs.
void insert_before_dense(Document& document, const std::string& dense, std::string_view class_name,
                         int64_t features);

}  // namespace trueshape::keras
