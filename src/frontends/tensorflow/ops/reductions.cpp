// Ops that reduce, accumulate or rank the elements along axes.
#include <utility>

#include "core/ops/array/sort.h"
#include "core/ops/core.h"
#include "core/ops/math/cumulative.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

using Fold = ops::Reduce::Function;

constexpr std::pair<std::string_view, Fold> kReductions[] = {
    {"Sum", Fold::kSum}, {"Mean", Fold::kMean}, {"Prod", Fold::kProduct}, {"Min", Fold::kMin},
    {"Max", Fold::kMax}, {"All", Fold::kAll},   {"Any", Fold::kAny},
};

Value reduce(Fold fold, Value x, const OpCall& call) {
  const Value listed = ops::reshape(call[1], {product(call[1].shape())});
  const ops::Axes axes = ops::resolve_axes(constant_integers(listed, "the axes"), x.rank());
  return ops::reduce(fold, x, axes, call.flag("keep_dims"));
}

Value euclidean_norm(const OpCall& call) {
  const Value x = call[0];
  const Value squares = x.dtype() == DType::kComplex64 ? ops::square(ops::abs(x)) : ops::square(x);
  const Value total = reduce(Fold::kSum, squares, call);
  if (!is_integer(x.dtype())) return ops::sqrt(total);
  return ops::cast(ops::sqrt(ops::cast(total, DType::kFloat64)), x.dtype());
}

Value l2_loss(const OpCall& call) {
  return ops::sum(ops::square(call[0]), ops::all_axes(call[0])) * 0.5;
}

Value arg_extreme(const OpCall& call) {
  const int64_t axis = constant_integer(scalar_operand(call[1], "the axis"), "the axis");
  const Value index =
      call.op() == "ArgMax" ? ops::argmax(call[0], axis) : ops::argmin(call[0], axis);
  return ops::cast(index, call.dtype("output_type", DType::kInt64));
}

Value accumulate(const OpCall& call) {
  using Function = ops::Cumulative::Function;
  return ops::cumulative(call.op() == "Cumsum" ? Function::kSum : Function::kProduct, call[0],
                         constant_integer(scalar_operand(call[1], "the axis"), "the axis"),
                         {call.flag("exclusive"), call.flag("reverse")});
}

// TensorFlow promises no order where `sorted` is false, so that needs no case of its own.
Values top_k(const OpCall& call) {
  require_min_rank(call[0], 1, "the input");
  const Dim k = call.op() == "TopK" ? Dim(call.integer("k")) : size_operand(call[1], "k");
  const auto [values, indices] = ops::top_k(call[0], k);
  return {values, ops::cast(indices, call.dtype("index_type", DType::kInt32))};
}

Value nth_element(const OpCall& call) {
  require_min_rank(call[0], 1, "the input");
  const Dim n = size_operand(call[1], "n");
  return ops::take(ops::sort(call[0], call.flag("reverse")).values, -1, n);
}

// A target that is out of range, or a row with a prediction that is not finite, gives false.
Value in_top_k(const OpCall& call) {
  const Value predictions = call[0];
  const Value targets = call[1];
  require_rank(predictions, 2, "the predictions");
  require_rank(targets, 1, "the targets");
  Graph& graph = call.graph();
  graph.require_equal(predictions.dim(0), targets.dim(0),
                      "there are {0} predictions but {1} targets");
  const Value k = call.op() == "InTopK"
                      ? ops::scalar_like(targets, static_cast<double>(call.integer("k")))
                      : scalar_operand(call[2], "k");
  const Value is_target = ops::equal(ops::expand_dims(targets, 1),
                                     ops::iota(graph, predictions.dim(1), targets.dtype()));
  const Value score = ops::sum(ops::select(is_target, predictions, 0), {1}, true);
  const Value better = ops::sum(ops::cast(ops::greater(predictions, score), k.dtype()), {1});
  const Value is_finite = ops::equal(predictions - predictions, 0);
  const Value has_target = ops::reduce(Fold::kAny, is_target, {1});
  const Value is_valid = ops::logical_and(has_target, ops::reduce(Fold::kAll, is_finite, {1}));
  return ops::logical_and(is_valid, ops::less(better, k));
}

}  // namespace

void add_reduction_ops(OpTable& table) {
  for (const auto& op : kReductions) {
    table.add(op.first, [&op](const OpCall& call) { return reduce(op.second, call[0], call); });
  }
  table.add("EuclideanNorm", euclidean_norm);
  table.add("L2Loss", l2_loss);
  table.add("ArgMax ArgMin", arg_extreme);
  table.add("Cumsum Cumprod", accumulate);
  table.add("TopK TopKV2", top_k);
  table.add("NthElement", nth_element);
  table.add("InTopK InTopKV2", in_top_k);
}

}  // namespace trueshape::tensorflow
