// Elementwise formulas in WGSL. Their values have the type T, which is f32 or vec4f. Bits and Truth
// are the u32 and bool types with the same number of lanes.
#pragma once

#include <span>
#include <string>

#include "engine/cpu/formula.h"

namespace trueshape::webgpu {

// `number` must be finite: WGSL has no way to spell any other.
std::string literal(float number);

// Statements that compute the formula from these expressions, and leave the result in `result`.
std::string formula_code(const cpu::Formula& formula, std::span<const std::string> inputs);

// Returns the definitions of the helper functions that `code` calls.
std::string functions_for(std::string_view code);

}  // namespace trueshape::webgpu
