// Elementwise formulas in WGSL. Their values have the type T, which is f32 or vec4f; Bits and Truth
// are as many u32 and bool.
#pragma once

#include <span>
#include <string>

#include "engine/cpu/formula.h"

namespace trueshape::gpu {

// `number` must be finite: WGSL has no way to spell any other.
std::string literal(float number);

// Statements that compute the formula from these expressions, and leave the result in `result`.
std::string formula_code(const kernels::Formula& formula, std::span<const std::string> inputs);

// The functions that `code` calls.
std::string functions_for(std::string_view code);

}  // namespace trueshape::gpu
