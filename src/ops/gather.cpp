#include "ops/gather.h"

#include "base/elements.h"
#include "base/integers.h"
#include "ir/constants.h"
#include "ir/demands.h"
#include "ops/strided.h"

namespace trueshape::ops {

void require_index(int64_t index, int64_t size) {
  if (index < 0 || index >= size) {
    fail(Code::kIndexRange, "index {} is outside a table of {}", index, size);
  }
}

Types Gather::infer(Graph& graph, Inputs in) const {
  const Value table = in[0];
  const Value indices = in[1];
  require_integer(indices, "the indices");
  if (batch_rank < 0 || batch_rank > axis || batch_rank > indices.rank()) {
    fail(Code::kShapeMismatch, "cannot pair {} axes of {} and {} to pick along axis {}", batch_rank,
         table.shape(), indices.shape(), axis);
  }
  Shape shape(table.shape().begin(), table.shape().begin() + axis);
  for (int i = 0; i < batch_rank; ++i) {
    shape[i] = graph.require_equal(shape[i], indices.dim(i),
                                   "the table has a batch of {0}, and the indices one of {1}");
  }
  shape.insert(shape.end(), indices.shape().begin() + batch_rank, indices.shape().end());
  shape.insert(shape.end(), table.shape().begin() + axis + 1, table.shape().end());

  if (indices.is_constant() && table.dim(axis).is_constant() && product(shape) != 0) {
    for (const int64_t index : load_all<int64_t>(indices.constant())) {
      require_index(index, table.dim(axis).value());
    }
  }
  return {{table.dtype(), std::move(shape)}};
}

void Gather::evaluate(Evaluation& call) const {
  if (call.output().size() == 0) return;
  const Tensor& table = call.input(0);
  const Tensor& indices = call.input(1);
  const AroundAxis around(table.extents(), axis);
  const int64_t batches = element_count(std::span(table.extents()).first(batch_rank));
  const int64_t picks = indices.size() / batches;
  for (int64_t outer = 0; outer < around.outer; ++outer) {
    const int64_t batch = outer / (around.outer / batches);
    for (int64_t pick = 0; pick < picks; ++pick) {
      const auto index = load<int64_t>(indices, batch * picks + pick);
      require_index(index, around.length);
      copy_elements(table, (outer * around.length + index) * around.inner, call.output(),
                    (outer * picks + pick) * around.inner, around.inner);
    }
  }
}

std::optional<Elements> Gather::elements(const Node& node) const { return move_elements(node, 1); }

Value gather(Value table, Value indices, int64_t axis, int batch_rank) {
  return table.graph().add(Gather(table.resolve_axis(axis), batch_rank), {table, indices}).output();
}

}  // namespace trueshape::ops
