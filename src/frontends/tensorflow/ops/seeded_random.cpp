// The stateless random ops, whose numbers follow from a seed.
#include <utility>

#include "core/ops/core.h"
#include "core/ops/math/philox.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

using Distribution = ops::Random::Distribution;

constexpr std::pair<std::string_view, Distribution> kFloatOps[] = {
    {"StatelessRandomUniform StatelessRandomUniformV2", Distribution::kUniform},
    {"StatelessRandomNormal StatelessRandomNormalV2", Distribution::kNormal},
    {"StatelessTruncatedNormal StatelessTruncatedNormalV2", Distribution::kTruncatedNormal},
};

// TensorFlow's numbers for its generators. On a CPU, the device's choice is Philox.
constexpr int kPhilox = 1;
constexpr int kChoiceOfDevice = 3;

Value philox_number(const OpCall& call) {
  return ops::scalar(call.graph(), DType::kInt32, kPhilox);
}

// The original ops take a seed. The V2 ops take a key, a counter and a generator.
ops::PhiloxState state_of(const OpCall& call) {
  if (!call.op().ends_with("V2")) return ops::philox_state(call[1]);
  const int64_t generator =
      constant_integer(scalar_operand(call[3], "the generator"), "the generator");
  if (generator != kPhilox && generator != kChoiceOfDevice) {
    fail(Code::kUnsupportedOp, "the random generator number {} is not supported", generator);
  }
  return {call[1], call[2]};
}

Values key_and_counter(const OpCall& call) {
  const auto [key, counter] = ops::philox_state(call[0]);
  return {key, counter, philox_number(call)};
}

Value draw_floats(Distribution distribution, const OpCall& call) {
  const Shape shape = shape_operand(call[0], "the shape");
  return ops::philox_floats(state_of(call), distribution, call.dtype("dtype", DType::kFloat32),
                            shape);
}

Value draw_bits(const OpCall& call, DType dtype) {
  const Shape shape = shape_operand(call[0], "the shape");
  return ops::philox_bits(state_of(call), dtype, shape);
}

Value draw_seeded_integers(const OpCall& call) {
  const Value low = scalar_operand(call[-2], "the minimum");
  const Value high = scalar_operand(call[-1], "the maximum");
  const Value bits =
      draw_bits(call, low.dtype() == DType::kInt32 ? DType::kUInt32 : DType::kUInt64);
  require_choice_between(low, high, bits.shape());
  const Value span = ops::cast(high - low, bits.dtype());
  return ops::cast(ops::binary(ops::Binary::Function::kFloorMod, bits, span), low.dtype()) + low;
}

}  // namespace

void add_seeded_random_ops(OpTable& table) {
  for (const auto& op : kFloatOps) {
    table.add(op.first, [&op](const OpCall& call) { return draw_floats(op.second, call); });
  }
  table.add("StatelessRandomUniformInt StatelessRandomUniformIntV2", draw_seeded_integers);
  table.add(
      "StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2",
      [](const OpCall& call) { return draw_bits(call, call.dtype("dtype", DType::kUInt64)); });
  table.add("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", key_and_counter);
  table.add("StatelessRandomGetAlg", philox_number);
}

}  // namespace trueshape::tensorflow
