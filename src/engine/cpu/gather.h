// Gathering rows of a table by index, as an embedding does, and the gradient of that.
#pragma once

#include <optional>
#include <span>

#include "engine/cpu/reduction.h"
#include "trueshape/dtype.h"

namespace trueshape::cpu {

// The outer axis is cut into `batches` equal parts, and each has its own part of the indices, which
// must all be in range.
struct GatherRows {
  AroundAxis table;
  int64_t batches = 1;
  std::span<const int64_t> indices;
};

// The elements may be of any four-byte type.
void gather_rows(Workspace& workspace, const GatherRows& gather, const float* table, float* picked);

// Each row of `table` becomes the sum of the rows of `picked` whose index names it.
void scatter_add_rows(Workspace& workspace, const GatherRows& gather, const float* picked,
                      float* table);

// Copies int32 or int64 indices to `widened`. Returns the first index outside [0, size), if any.
std::optional<int64_t> widen_indices(DType dtype, const void* indices, int64_t size,
                                     std::span<int64_t> widened);

}  // namespace trueshape::cpu
