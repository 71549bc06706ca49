#include "core/ops/array/gather.h"

#include "core/base/elements.h"
#include "core/base/integers.h"
#include "core/ir/constants.h"
#include "core/ir/demands.h"
#include "core/ops/strided.h"

namespace trueshape::ops {
namespace {

// Visits each run of `count` elements that is picked, with its offsets in the table and the result.
void for_each_pick(const Gather& gather, const Tensor& table, const Tensor& indices,
                   FunctionRef<void(int64_t in_table, int64_t picked, int64_t count)> visit) {
  const AroundAxis around(table.extents(), gather.axis);
  const int64_t batches = element_count(std::span(table.extents()).first(gather.batch_rank));
  const int64_t picks = indices.size() / batches;
  for (int64_t outer = 0; outer < around.outer; ++outer) {
    const int64_t batch = outer / (around.outer / batches);
    for (int64_t pick = 0; pick < picks; ++pick) {
      const auto index = load<int64_t>(indices, batch * picks + pick);
      require_index(index, around.length);
      visit((outer * around.length + index) * around.inner, (outer * picks + pick) * around.inner,
            around.inner);
    }
  }
}

}  // namespace

void require_index(int64_t index, int64_t size) {
  if (index < 0 || index >= size) {
    fail(Code::kIndexRange, "index {} is outside a table of {}", index, size);
  }
}

std::string Gather::settings() const {
  return fmt::format("axis={}, batch_rank={}", axis, batch_rank);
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

  // A few nodes can declare billions of constant indices, which would be too slow to compute here.
  constexpr int64_t kMostIndicesTried = 1 << 20;
  if (indices.is_constant() && product(indices.shape()).value() <= kMostIndicesTried &&
      table.dim(axis).is_constant() && product(shape) != 0) {
    for (const int64_t index : load_all<int64_t>(indices.constant())) {
      require_index(index, table.dim(axis).value());
    }
  }
  return {{table.dtype(), std::move(shape)}};
}

void Gather::evaluate(Evaluation& call) const {
  if (call.output().size() == 0) return;
  const Tensor& table = call.input(0);
  for_each_pick(*this, table, call.input(1), [&](int64_t in_table, int64_t picked, int64_t count) {
    copy_elements(table, in_table, call.output(), picked, count);
  });
}

Values Gather::gradient(Node& node, Inputs output_gradients) const {
  const GatherGradient op(*this, node.inputs[0].shape());
  return {node.graph->add(op, {output_gradients[0], node.inputs[1]}).output(), Value()};
}

std::string GatherGradient::settings() const { return forward.settings(); }

void GatherGradient::evaluate(Evaluation& call) const {
  const Tensor& dy = call.input(0);
  Tensor& sums = call.output();
  clear_elements(sums);
  if (dy.size() == 0) return;
  for_each_pick(forward, sums, call.input(1), [&](int64_t in_table, int64_t picked, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      store(sums, in_table + i, load<double>(sums, in_table + i) + load<double>(dy, picked + i));
    }
  });
}

std::optional<Elements> Gather::elements(const Node& node) const { return move_elements(node, 1); }

Value gather(Value table, Value indices, int64_t axis, int batch_rank) {
  return table.graph().add(Gather(table.resolve_axis(axis), batch_rank), {table, indices}).output();
}

}  // namespace trueshape::ops
