// Changes to a Keras document's layers. New weights are drawn as Keras draws them by default, the
// same way every time, and the saved optimizer state goes with the old ones.
#pragma once

#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// The layers on the way from an output back to an input, through nested models and by the first
// operand of each.
std::vector<const Layer*> layers_behind_output(const Layer& model, size_t output);

// The last layer with weights before an output, if it is Dense or a convolution, and otherwise
// null.
const Layer* find_head(const Layer& model, size_t output);

// Also sets it in the layers that a wrapper holds.
void change_setting(Document& document, const std::string& layer, std::string_view key,
                    const Json& value);

// Gives the head of an output new weights for this many units or filters. A softmax over a single
// one becomes a sigmoid.
void resize_head(Document& document, size_t output, int64_t units);

// Puts a layer that has no settings, such as Flatten, before a Dense layer, which then gets this
// many features.
void insert_before_dense(Document& document, const std::string& dense, std::string_view class_name,
                         int64_t features);

}  // namespace trueshape::keras
