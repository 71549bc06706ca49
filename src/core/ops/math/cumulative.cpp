#include "core/ops/math/cumulative.h"

#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/strided.h"

namespace trueshape::ops {

std::string Cumulative::settings() const {
  return fmt::format("axis={}, exclusive={}, reversed={}", axis, order.exclusive, order.reversed);
}

Types Cumulative::infer(Graph&, Inputs in) const {
  require_number(in[0], "the input");
  return {in[0].type()};
}

void Cumulative::evaluate(Evaluation& call) const {
  const Tensor& x = call.input();
  if (x.size() == 0) return;
  const AroundAxis around(x.extents(), axis);
  const int64_t step = order.reversed ? -around.inner : around.inner;
  with_wide_type(x.dtype(), [&]<class Wide>() {
    // Unsigned, so that overflow wraps as it does in TensorFlow.
    using T = std::conditional_t<std::integral<Wide>, uint64_t, Wide>;
    for (int64_t lane = 0; lane < around.lane_count(); ++lane) {
      T total(function == Function::kSum ? 0 : 1);
      int64_t at = around.at(lane, order.reversed ? around.length - 1 : 0);
      for (int64_t i = 0; i < around.length; ++i, at += step) {
        const T next = function == Function::kSum ? total + load<T>(x, at) : total * load<T>(x, at);
        store(call.output(), at, order.exclusive ? total : next);
        total = next;
      }
    }
  });
}

Values Cumulative::gradient(Node& node, Inputs output_gradients) const {
  const Order opposite{order.exclusive, !order.reversed};
  const Value dy = output_gradients[0];
  if (function == Function::kSum) return {cumsum(dy, axis, opposite)};
  // As in TensorFlow, a factor of zero gets no gradient.
  const Value x = node.inputs[0];
  return {select(equal(x, 0), 0, cumsum(dy * node.output(), axis, opposite) / x)};
}

Value cumulative(Cumulative::Function function, Value x, int64_t axis, Cumulative::Order order) {
  return x.graph().add(Cumulative(function, x.resolve_axis(axis), order), {x}).output();
}

}  // namespace trueshape::ops
