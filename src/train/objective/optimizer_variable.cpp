#include "train/objective/optimizer_variable.h"

#include "core/base/elements.h"
#include "core/ops/control/state.h"

namespace trueshape::keras {

OptimizerVariable add_optimizer_variable(Graph& graph, const OptimizerState& resumed,
                                         std::string key, DType dtype, const Extents& extents,
                                         double initial) {
  const auto found = resumed.find(key);
  const auto read = [=, stored = found == resumed.end() ? StoredTensor() : found->second] {
    if (stored) return stored.read().cast(dtype);
    Tensor filled(dtype, extents);
    if (initial != 0) fill_elements(filled, make_scalar(dtype, initial));
    return filled;
  };
  const VariableId id = graph.add_variable(
      {.key = std::move(key), .initial = {dtype, extents, read}, .changes = true});
  return {id, ops::read_variable(graph, id)};
}

}  // namespace trueshape::keras
