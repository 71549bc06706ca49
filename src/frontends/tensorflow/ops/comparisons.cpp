// Comparisons, truth values, and choosing by them.
#include <limits>

#include "core/ops/array/coordinates.h"
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool cannot_broadcast(const Shape& a, const Shape& b) {
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const Condition fits{a[a.size() - back], Condition::Relation::kBroadcast, b[b.size() - back]};
    if (decide(fits) == false) return true;
  }
  return false;
}

// Python's == and != turn off `incompatible_shape_error`, and get a scalar if the shapes cannot
// broadcast.
Value test_equality(const OpCall& call) {
  const bool wants_equal = call.op() == "Equal";
  if (!call.flag("incompatible_shape_error", true) &&
      cannot_broadcast(call[0].shape(), call[1].shape())) {
    return ops::scalar(call.graph(), DType::kBool, wants_equal ? 0 : 1);
  }
  return wants_equal ? ops::equal(call[0], call[1]) : ops::not_equal(call[0], call[1]);
}

Value approximately_equal(const OpCall& call) {
  require_same_shape(call.graph(), call[0].shape(), call[1].shape());
  return ops::less_equal(ops::abs(call[0] - call[1]), call.real("tolerance", 1e-5));
}

Value truth(Value x) {
  require_bool(x, "an operand");
  return x;
}

// Unlike SelectV2, it does not broadcast: a vector of conditions chooses whole rows.
Value select_rows(const OpCall& call) {
  Value condition = call[0];
  const Shape shape = require_same_shape(call.graph(), call[1].shape(), call[2].shape());
  if (condition.rank() == 1 && shape.size() > 1) {
    call.graph().require_equal(condition.dim(0), shape[0], "there are {0} conditions for {1} rows");
    condition = along_axis(condition, 0, call[1].rank());
  } else if (condition.rank() != 0) {
    require_same_shape(call.graph(), condition.shape(), shape);
  }
  return ops::select(condition, call[1], call[2]);
}

}  // namespace

void add_comparison_ops(OpTable& table) {
  table.add("Equal NotEqual", test_equality);
  table.add("ApproximateEqual", approximately_equal);
  table.add("Less", [](const OpCall& call) { return ops::less(call[0], call[1]); });
  table.add("LessEqual", [](const OpCall& call) { return ops::less_equal(call[0], call[1]); });
  table.add("Greater", [](const OpCall& call) { return ops::greater(call[0], call[1]); });
  table.add("GreaterEqual",
            [](const OpCall& call) { return ops::greater_equal(call[0], call[1]); });
  table.add("IsNan", [](const OpCall& call) { return ops::not_equal(call[0], call[0]); });
  table.add("IsInf", [](const OpCall& call) { return ops::equal(ops::abs(call[0]), kInfinity); });
  table.add("IsFinite", [](const OpCall& call) { return ops::less(ops::abs(call[0]), kInfinity); });
  table.add("LogicalNot", [](const OpCall& call) { return ops::logical_not(truth(call[0])); });
  table.add("LogicalAnd",
            [](const OpCall& call) { return ops::logical_and(truth(call[0]), call[1]); });
  table.add("LogicalOr",
            [](const OpCall& call) { return ops::logical_or(truth(call[0]), call[1]); });
  table.add("Select", select_rows);
  table.add("SelectV2", [](const OpCall& call) { return ops::select(call[0], call[1], call[2]); });
  table.add("Where", [](const OpCall& call) {
    require_min_rank(call[0], 1, "the condition");
    return ops::where(call[0]);
  });
}

}  // namespace trueshape::tensorflow
