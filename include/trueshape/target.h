#pragma once

#include "trueshape/model.h"

namespace trueshape {

// A back end of TensorFlow.js that a model is to run on.
enum class Target : uint8_t { kTfjsCpu, kTfjsWasm, kTfjsWebgl, kTfjsWebglF16, kTfjsWebgpu };

// "tfjs-webgl-f16".
std::string_view name_of(Target target);
std::optional<Target> parse_target(std::string_view name);

// Adds to `report`, from a check with these `options`, what would go wrong on the target at the
// report's input shapes. With `trains`, the target must be able to train the model too.
void hold_to_target(const Model& model, Target target, const Options& options, bool trains,
                    Report& report);

}  // namespace trueshape
