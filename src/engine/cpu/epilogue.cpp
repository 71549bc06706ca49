#include "engine/cpu/epilogue.h"

namespace trueshape::cpu {

void finish(const Epilogue& epilogue, const Region& region, int64_t rows, int64_t columns) {
  if (!epilogue.formula) return;
  Views inputs;
  inputs[0] = {region.data, region.stride, 1};
  for (size_t i = 0; i < epilogue.operands.size(); ++i) {
    inputs[i + 1] = epilogue.operands[i].at(region.row, region.column);
  }
  run(*epilogue.formula, inputs, rows, columns, region.data, region.stride);
}

}  // namespace trueshape::cpu
