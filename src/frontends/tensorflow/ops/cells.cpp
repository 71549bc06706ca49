// The recurrent cells that TensorFlow 1 has as single ops. Each also outputs its gates.
#include "core/ops/control/scan.h"
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

Value gates_of(Value x, Value h, Value kernel, Value bias, int64_t count) {
  require_rank(x, 2, "the input");
  const Shape width = {h.dim(-1) * count};
  require_rank(kernel, 2, "the kernel");
  require_same_shape(x.graph(), {kernel.dim(1)}, width);
  require_same_shape(x.graph(), bias.shape(), width);
  return ops::matmul(ops::concat({x, h}, 1), kernel) + bias;
}

constexpr int kCellOutput = 1;
constexpr int kHiddenOutput = 6;

// The op's last five operands are the kernel, three peepholes and the bias.
Values lstm_step(const OpCall& call, Value x, Value cell, Value hidden) {
  // The second version has the gates in another order, and other defaults.
  const bool is_second = call.op().ends_with("V2");
  require_same_shape(call.graph(), cell.shape(), hidden.shape());
  const Values gates = ops::split_evenly(gates_of(x, hidden, call[-5], call[-1], 4), 1, 4);
  const auto gate = [&](Value sum, Value seen, Value peephole) {
    if (!call.flag("use_peephole")) return ops::sigmoid(sum);
    require_same_shape(call.graph(), peephole.shape(), {seen.dim(1)});
    return ops::sigmoid(sum + seen * peephole);
  };
  const Value input = gate(gates[0], cell, call[-4]);
  const Value forget =
      gate(gates[is_second ? 1 : 2] + call.real("forget_bias", is_second ? 0 : 1), cell, call[-3]);
  const Value candidate = ops::tanh(gates[is_second ? 2 : 1]);
  Value next = input * candidate + forget * cell;
  if (const double clip = call.real("cell_clip", is_second ? 0 : 3); clip > 0)
    next = ops::clip(next, -clip, clip);
  const Value output = gate(gates[3], next, call[-2]);
  const Value squashed = ops::tanh(next);
  return {input, next, forget, output, candidate, squashed, squashed * output};
}

// Only the given number of steps is run, and the outputs of the remaining steps are zero.
Values lstm_sequence(const OpCall& call) {
  require_rank(call[1], 3, "the input");
  const Dim steps = size_operand(call[0], "the number of steps");
  const ops::Scanned first = {{call[2], call[3]}, {ops::narrow(call[1], 0, 0, steps)}};
  Values outputs = ops::scan(steps, first, false, [&](const ops::Scanned& now) {
                     const Values step =
                         lstm_step(call, now.sequences[0], now.states[0], now.states[1]);
                     return ops::Scanned{{step[kCellOutput], step[kHiddenOutput]}, step};
                   }).sequences;
  for (Value& output : outputs) {
    output = ops::pad(output, Shape(3), {call[1].dim(0) - steps, 0, 0});
  }
  return outputs;
}

Values gru_step(const OpCall& call) {
  const Value hidden = call[1];
  const Values gates =
      ops::split_evenly(ops::sigmoid(gates_of(call[0], hidden, call[2], call[4], 2)), 1, 2);
  const Value reset = gates[0];
  const Value update = gates[1];
  const Value candidate = ops::tanh(gates_of(call[0], hidden * reset, call[3], call[5], 1));
  return {reset, update, candidate, update * (hidden - candidate) + candidate};
}

}  // namespace

void add_cell_ops(OpTable& table) {
  table.add("LSTMBlockCell",
            [](const OpCall& call) { return lstm_step(call, call[0], call[1], call[2]); });
  table.add("BlockLSTM BlockLSTMV2", lstm_sequence);
  table.add("GRUBlockCell", gru_step);
}

}  // namespace trueshape::tensorflow
