#pragma once

#include "trueshape/model.h"

namespace trueshape {

// A back end of TensorFlow.js that a model is to run on.
enum class Target : uint8_t { kTfjsCpu, kTfjsWasm, kTfjsWebgl, kTfjsWebglF16, kTfjsWebgpu };

// The target's name, such as "tfjs-webgl-f16".
std::string_view name_of(Target target);
std::optional<Target> parse_target(std::string_view name);

// Adds to `report` what would go wrong on the target at the report's input shapes. `report` must
// come from a check with the same `options`. With `trains`, the target must also be able to train
// the model.
void hold_to_target(const Model& model, Target target, const Options& options, bool trains,
                    Report& report);

}  // namespace trueshape
