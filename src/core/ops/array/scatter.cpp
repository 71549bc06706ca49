#include "core/ops/array/scatter.h"

#include <array>

#include "core/base/elements.h"
#include "core/base/integers.h"
#include "core/ops/core.h"
#include "core/ops/strided.h"

namespace trueshape::ops {
namespace {

using Update = Scatter::Function;

template <class T>
T updated(Update function, T old, T update) {
  // Unsigned, so that overflow wraps as it does in TensorFlow.
  using Wrapping = std::conditional_t<std::integral<T>, uint64_t, T>;
  if (function == Update::kAdd) return Wrapping(old) + Wrapping(update);
  if constexpr (std::totally_ordered<T>) {
    if (function == Update::kMin) return std::min(old, update);
    if (function == Update::kMax) return std::max(old, update);
  }
  return Wrapping(old) * Wrapping(update);
}

void combine_run(Update function, const Tensor& updates, int64_t from, Tensor& table, int64_t to,
                 int64_t count) {
  if (function == Update::kReplace) {
    copy_elements(updates, from, table, to, count);
    return;
  }
  if (table.dtype() == DType::kString) {
    for (int64_t i = 0; i < count; ++i)
      table.mutable_data<std::string>()[to + i] += updates.data<std::string>()[from + i];
    return;
  }
  // A fast path, since every training step of an embedding takes it.
  if (function == Update::kAdd && table.dtype() == DType::kFloat32) {
    const float* update = updates.data<float>() + from;
    float* row = table.mutable_data<float>() + to;
    for (int64_t i = 0; i < count; ++i) row[i] += update[i];
    return;
  }
  with_wide_type(table.dtype(), [&]<class T>() {
    for (int64_t i = 0; i < count; ++i) {
      store(table, to + i, updated(function, load<T>(table, to + i), load<T>(updates, from + i)));
    }
  });
}

}  // namespace

std::string Scatter::settings() const {
  constexpr std::array kFunctions = {"replace", "add", "multiply", "min", "max"};
  return fmt::format("function={}, axis={}, batch_rank={}",
                     kFunctions[static_cast<size_t>(function)], axis, batch_rank);
}

Types Scatter::infer(Graph& graph, Inputs in) const {
  const Value table = in[0];
  const DType dtype = require_same_dtype(std::array{table, in[2]});
  if (function >= Update::kMin && dtype == DType::kComplex64) {
    fail(Code::kInvalidOp, "complex numbers have no order");
  }
  const bool joins_text = function == Update::kAdd && dtype == DType::kString;
  if (function != Update::kReplace && dtype != DType::kBool && !joins_text)
    require_number(table, "the table");
  const Types picked = Gather(axis, batch_rank).infer(graph, in.first(2));
  require_same_shape(graph, in[2].shape(), *picked[0].shape);
  return {table.type()};
}

void Scatter::evaluate(Evaluation& call) const {
  const Tensor& indices = call.input(1);
  const Tensor& updates = call.input(2);
  Tensor& table = call.output();
  copy_elements(call.input(0), 0, table, 0, table.size());
  if (updates.size() == 0) return;
  const AroundAxis around(table.extents(), axis);
  const int64_t batches = element_count(std::span(table.extents()).first(batch_rank));
  const int64_t places = indices.size() / batches;
  for (int64_t outer = 0; outer < around.outer; ++outer) {
    const int64_t batch = outer / (around.outer / batches);
    for (int64_t place = 0; place < places; ++place) {
      const auto index = load<int64_t>(indices, batch * places + place);
      require_index(index, around.length);
      combine_run(function, updates, (outer * places + place) * around.inner, table,
                  (outer * around.length + index) * around.inner, around.inner);
    }
  }
}

Values Scatter::gradient(Node& node, Inputs output_gradients) const {
  if (function == Update::kMultiply) return Op::gradient(node, output_gradients);
  const Value table = node.inputs[0];
  const Value indices = node.inputs[1];
  const Value updates = node.inputs[2];
  const Value dy = output_gradients[0];
  const auto pick = [&](Value x) { return gather(x, indices, axis, batch_rank); };
  if (function == Update::kAdd) return {dy, {}, pick(dy)};
  if (function == Update::kReplace) {
    return {scatter(function, dy, indices, zeros_like(updates), axis, batch_rank), {}, pick(dy)};
  }
  // The elements that tie for the minimum or the maximum share its gradient equally.
  const Value table_won = cast(equal(table, node.output()), dy.dtype());
  const Value update_won = cast(equal(updates, pick(node.output())), dy.dtype());
  const Value share = dy / scatter(Update::kAdd, table_won, indices, update_won, axis, batch_rank);
  return {share * table_won, {}, pick(share) * update_won};
}

std::optional<Elements> Scatter::elements(const Node& node) const {
  std::optional<Elements> table = node.inputs[0].elements();
  const std::optional<Elements> updates = node.inputs[2].elements();
  const bool is_vector = node.inputs[0].rank() == 1;
  if (function != Update::kReplace || !is_vector || !updates || !node.inputs[1].is_constant()) {
    return std::nullopt;
  }
  const Tensor indices = node.inputs[1].constant();
  for (int64_t i = 0; i < indices.size(); ++i) (*table)[load<int64_t>(indices, i)] = (*updates)[i];
  return table;
}

Value scatter(Update function, Value table, Value indices, Value updates, int64_t axis,
              int batch_rank) {
  const Scatter op(function, table.resolve_axis(axis), batch_rank);
  return table.graph().add(op, {table, indices, updates}).output();
}

}  // namespace trueshape::ops
