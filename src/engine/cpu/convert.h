#pragma once

#include "engine/cpu/workspace.h"
#include "trueshape/dtype.h"

namespace trueshape::cpu {

// The conversions between float32 and the types that pictures, masks and 16-bit models use.
bool can_convert(DType from, DType to);

void convert(Workspace& workspace, DType from, DType to, int64_t count, const void* input,
             void* output);

}  // namespace trueshape::cpu
