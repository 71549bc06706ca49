// Reading quantised weights, and rounding floats as quantising them would.
#include <cmath>

#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

// Each step follows TensorFlow's order and precision, since values often fall on rounding ties.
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
  // The second term is zero, and lets the gradient bypass the rounding.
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

// One end of a range, which is a scalar or else has an element for each place along `axis`.
Value bound_operand(const OpCall& call, int index) {
  const int64_t axis = call.integer("axis", -1);
  if (axis == -1) return scalar_operand(call[index], "each end of the range");
  require_same_shape(call.graph(), call[index].shape(), {call[0].dim(axis)});
  return along_axis(call[index], axis, call[0].rank());
}

struct Levels {
  double lowest;
  double highest;
};

Levels levels_of(int64_t bits, bool is_signed) {
  if (bits < 1 || bits > 62) fail(Code::kInvalidOp, "cannot quantise to {} bits", bits);
  const double count = std::ldexp(1, static_cast<int>(bits));
  return is_signed ? Levels{-count / 2, count / 2 - 1} : Levels{0, count - 1};
}

// The step between levels, if zero stays zero and the levels must cover both ends of the range.
Value symmetric_step(Value low, Value high, Levels levels) {
  const Value step = high / levels.highest;
  return levels.lowest == 0 ? step : ops::maximum(step, low / levels.lowest);
}

Value dequantize(const OpCall& call) {
  enum : uint8_t { kMinCombined, kMinFirst, kScaled };
  const int mode = choice_of(call, "mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"});
  require_integer(call[0], "the input");
  Levels levels =
      levels_of(static_cast<int64_t>(size_of(call[0].dtype())) * 8, !is_unsigned(call[0].dtype()));
  const Value x = ops::cast(call[0], DType::kFloat32);
  const DType dtype = call.dtype("dtype", DType::kFloat32);
  Value low = bound_operand(call, 1);
  const Value high = bound_operand(call, 2);
  if (mode == kScaled) {
    if (call.flag("narrow_range") && levels.lowest < 0) ++levels.lowest;
    return ops::cast(x * symmetric_step(low, high, levels), dtype);
  }
  const Value step = (high - low) / (levels.highest - levels.lowest);
  if (mode == kMinFirst) {
    // The range moves to a whole number of steps from zero, with ties rounded away from zero.
    const Value moved = ops::sign(low) * ops::floor(ops::abs(low / step) + 0.5) * step;
    low = ops::select(ops::equal(step, 0), low, moved);
  }
  return ops::cast((x - levels.lowest) * step + low, dtype);
}

Value quantize_and_dequantize(const OpCall& call) {
  const bool is_third = call.op().ends_with("V3");
  const int64_t bits =
      is_third ? constant_integer(call[3], "the number of bits") : call.integer("num_bits", 8);
  Levels levels = levels_of(bits, call.flag("signed_input", true));
  if (call.flag("narrow_range") && levels.lowest < 0) ++levels.lowest;
  const Value x = call[0];
  const bool is_given = call.flag("range_given", is_third);
  ops::Axes others = ops::all_axes(x);
  if (const int64_t axis = call.integer("axis", -1); axis != -1)
    std::erase(others, x.resolve_axis(axis));
  const Value low =
      is_given ? bound_operand(call, 1) : ops::reduce(ops::Reduce::Function::kMin, x, others, true);
  const Value high =
      is_given ? bound_operand(call, 2) : ops::reduce(ops::Reduce::Function::kMax, x, others, true);
  const Value step = ops::maximum(symmetric_step(low, high, levels), 0);
  Value level = ops::select(ops::equal(step, 0), 0, x / step);
  if (is_given) level = ops::clip(level, levels.lowest, levels.highest);
  const bool rounds_up = choice_of(call, "round_mode", {"HALF_TO_EVEN", "HALF_UP"}) == 1;
  return (rounds_up ? ops::floor(level + 0.5) : ops::round(level)) * step;
}

}  // namespace

void add_quantization_ops(OpTable& table) {
  table.add("FakeQuantWithMinMaxArgs", with_fixed_range);
  table.add("FakeQuantWithMinMaxVars", with_learnt_range);
  table.add("FakeQuantWithMinMaxVarsPerChannel", with_range_per_channel);
  table.add("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4",
            quantize_and_dequantize);
  table.add("Dequantize", dequantize);
}

}  // namespace trueshape::tensorflow
