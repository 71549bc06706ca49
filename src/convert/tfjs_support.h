// What TensorFlow.js 4.22 has.
#pragma once

#include <string_view>

namespace trueshape::tfjs {

constexpr std::string_view kVersion = "4.22.0";

bool has_op(std::string_view op);
bool has_layer(std::string_view class_name);
// `name` is the activation's name in Keras.
bool has_activation(std::string_view name);

}  // namespace trueshape::tfjs
