// Packing both operands of a product, on the calling thread, for matmul.h.
#pragma once

#include "engine/cpu/gemm.h"

namespace trueshape::cpu {

// The height of a register tile beside the widest panel.
constexpr int64_t kStripRows = 6;

// Packs a left operand whose rows are adjacent in memory (column-major) into strips, so that each
// register tile reads one stream. `to` must have room for whole strips.
Rows pack_strips(View source, int64_t rows, int64_t depth, float* to);

// Fills the layout.size() floats at `packed`.
void pack_panels(const PanelLayout& layout, View source, float* packed);

}  // namespace trueshape::cpu
