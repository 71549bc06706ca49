// Ops that draw new random numbers in each run, and the sampling of classes.
#include "core/ops/array/sort.h"
#include "core/ops/core.h"
#include "core/ops/math/cumulative.h"
#include "core/ops/math/philox.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

using Distribution = ops::Random::Distribution;

Value draw(Distribution distribution, const OpCall& call) {
  return ops::random(call.graph(), distribution, call.dtype("dtype", DType::kFloat32),
                     shape_operand(call[0], "the shape"));
}

Value draw_fractions(Graph& graph, Shape shape) {
  return ops::random(graph, Distribution::kUniform, DType::kFloat64, std::move(shape));
}

Value draw_integers(const OpCall& call) {
  const Shape shape = shape_operand(call[0], "the shape");
  const Value low = scalar_operand(call[1], "the minimum");
  const Value high = scalar_operand(call[2], "the maximum");
  require_choice_between(low, high, shape);
  const Value span = ops::cast(high, DType::kFloat64) - ops::cast(low, DType::kFloat64);
  const Value offsets = draw_fractions(call.graph(), shape) * span;
  return ops::cast(ops::cast(offsets, DType::kInt64), low.dtype()) + low;
}

// Samples by the inverse CDF: the class is the number of cumulative probabilities that a random
// fraction reaches.
Value draw_classes(const OpCall& call) {
  require_rank(call[0], 2, "the logits");
  call.graph().require_at_least(call[0].dim(1), 1, "there must be at least one class");
  const Shape shape = {call[0].dim(0), size_operand(call[1], "the number of samples"), 1};
  const Value totals =
      ops::expand_dims(ops::cumsum(ops::softmax(ops::cast(call[0], DType::kFloat64)), 1), 1);
  const Value fractions = call.op() == "Multinomial"
                              ? draw_fractions(call.graph(), shape)
                              : ops::philox_floats(ops::philox_state(call[2]),
                                                   Distribution::kUniform, DType::kFloat64, shape);
  const Value reached = ops::less_equal(totals, fractions * ops::slice(totals, 2, {.begin = -1}));
  return ops::sum(ops::cast(reached, call.dtype("output_dtype", DType::kInt64)), {2});
}

Value shuffle(const OpCall& call) {
  if (call[0].rank() == 0) return call[0];
  return ops::gather(call[0], ops::sort(draw_fractions(call.graph(), {call[0].dim(0)})).indices);
}

}  // namespace

void add_random_ops(OpTable& table) {
  table.add("RandomUniform", [](const OpCall& call) { return draw(Distribution::kUniform, call); });
  table.add("RandomStandardNormal",
            [](const OpCall& call) { return draw(Distribution::kNormal, call); });
  table.add("TruncatedNormal",
            [](const OpCall& call) { return draw(Distribution::kTruncatedNormal, call); });
  table.add("RandomUniformInt", draw_integers);
  table.add("Multinomial StatelessMultinomial", draw_classes);
  table.add("RandomShuffle", shuffle);
}

}  // namespace trueshape::tensorflow
