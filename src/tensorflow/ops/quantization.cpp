// Rounding floats as quantising them would, for models that were trained to be quantised.
#include "ops/core.h"
#include "tensorflow/ops/families.h"
#include "tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

// Each step is in the order and the precision of TensorFlow's, since results fall on ties.
Value fake_quantize(const OpCall& call, Value x, Value low, Value high) {
  const int64_t bits = call.integer("num_bits", 8);
  if (bits < 2 || bits > 16) fail(Code::kInvalidOp, "cannot quantise to {} bits", bits);
  const double first = call.flag("narrow_range") ? 1 : 0;
  const auto last = static_cast<double>((int64_t{1} << bits) - 1);
  const Value step = (high - low) / (last - first);
  const Value steps_per_unit = (last - first) / (high - low);
  // The range moves a little, so that zero is one of the levels.
  const Value zero_level = ops::floor(ops::clip(first - low / step, first, last) + 0.5);
  const Value nudged_low = (first - zero_level) * step;
  const Value clamped = ops::maximum(ops::minimum(x, (last - zero_level) * step), nudged_low);
  const Value level = (clamped - nudged_low) * steps_per_unit - (zero_level - first);
  const Value has_no_range = ops::logical_and(ops::equal(low, 0), ops::equal(high, 0));
  const Value rounded = ops::select(has_no_range, 0, ops::floor(level + 0.5) * step);
  // This adds zero, through which the gradient goes around the rounding.
  const Value passing = ops::select(has_no_range, 0, clamped);
  return ops::stop_gradient(rounded) + (passing - ops::stop_gradient(passing));
}

Value with_fixed_range(const OpCall& call) {
  const double low = call.real("min", -6);
  const double high = call.real("max", 6);
  if (!(low < high)) fail(Code::kInvalidOp, "the range from {} to {} is empty", low, high);
  return fake_quantize(call, call[0], ops::scalar_like(call[0], low),
                       ops::scalar_like(call[0], high));
}

Value with_learnt_range(const OpCall& call) {
  return fake_quantize(call, call[0], scalar_operand(call[1], "the minimum"),
                       scalar_operand(call[2], "the maximum"));
}

Value with_range_per_channel(const OpCall& call) {
  for (const Value bound : {call[1], call[2]})
    require_same_shape(call.graph(), bound.shape(), {call[0].dim(-1)});
  return fake_quantize(call, call[0], call[1], call[2]);
}

}  // namespace

void add_quantization_ops(OpTable& table) {
  table.add("FakeQuantWithMinMaxArgs", with_fixed_range);
  table.add("FakeQuantWithMinMaxVars", with_learnt_range);
  table.add("FakeQuantWithMinMaxVarsPerChannel", with_range_per_channel);
}

}  // namespace trueshape::tensorflow
