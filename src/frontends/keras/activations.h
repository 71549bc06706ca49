#pragma once

#include "core/ir/value.h"
#include "core/ops/array/movement.h"
#include "frontends/keras/release.h"

namespace trueshape::keras {

// Applies the activation of this name, with its default settings.
Value activate(Value x, std::string_view name, const Release& release);

// One softmax over all these axes together.
Value softmax_over(Value x, const ops::Axes& axes);

// Keras's ReLU with all its settings.
Value bounded_relu(Value x, double slope, std::optional<double> ceiling, double threshold);

}  // namespace trueshape::keras
