// Matrix products whose operands both change from run to run, so that nothing is packed ahead.
#pragma once

#include "core/base/function_ref.h"
#include "engine/cpu/epilogue.h"
#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

struct MatMul {
  int64_t batch = 1;
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;

  // One product of the batch. The operands may have any strides, so either may be transposed.
  struct Operands {
    View left;
    View right;
    Region out;
  };
};

void matmul(Workspace& workspace, const MatMul& sizes,
            FunctionRef<MatMul::Operands(int64_t index)> operands, const Epilogue& epilogue);

}  // namespace trueshape::cpu
