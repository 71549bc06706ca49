// Scans that run as one kernel, forwards and backwards.

#include "core/ops/control/scan.h"
#include "support/backward.h"

namespace trueshape::ops {
namespace {

// From one step of the sequence, the states, the kernel and the bias, gives the next states.
using Cell = Values (*)(Value input_projection, const Values& states, Value kernel, Value bias);

Values simple(Value input_projection, const Values& states, Value kernel, Value bias) {
  return {tanh(matmul(states[0], kernel) + input_projection + bias), states[1]};
}

Values lstm(Value input_projection, const Values& states, Value kernel, Value bias) {
  const Values z = split_evenly(matmul(states[0], kernel) + input_projection + bias, -1, 4);
  const Value memory = sigmoid(z[1]) * states[1] + sigmoid(z[0]) * tanh(z[2]);
  return {sigmoid(z[3]) * tanh(memory), memory};
}

Values gru(Value input_projection, const Values& states, Value kernel, Value bias) {
  const Values h = split_evenly(matmul(states[0], kernel) + bias, -1, 3);
  const Values in = split_evenly(input_projection, -1, 3);
  const Value update = sigmoid(in[0] + h[0]);
  return {update * states[0] + (1 - update) * tanh(in[2] + sigmoid(in[1] + h[1]) * h[2]),
          states[0]};
}

// The second product reads all that the first has made.
Values two_products(Value input_projection, const Values& states, Value kernel, Value bias) {
  const Value hidden = softsign(matmul(states[0], kernel) + input_projection + bias);
  return {tanh(matmul(hidden, kernel, false, true)), states[1]};
}

// A step whose first input is small leaves the states as they were.
Value run_masked(Cell cell, Value sequence, Value first, Value kernel, Value bias,
                 bool is_reversed) {
  const Value mask = greater(narrow(sequence, -1, 0, 1), -1);
  const Scanned last = scan(sequence.dim(0), {{first, first}, {sequence, mask}}, is_reversed,
                            [&](const Scanned& now) {
                              Values next = cell(now.sequences[0], now.states, kernel, bias);
                              for (int i = 0; i < 2; ++i)
                                next[i] = select(now.sequences[1], next[i], now.states[i]);
                              return Scanned{next, {next[0]}};
                            });
  return last.sequences[0] + last.states[1];
}

void expect_fused(Cell cell, int64_t gates, int64_t steps, int64_t rows, int64_t units) {
  const Extents sequence = {steps, rows, gates * units};
  const Extents kernel = {units, gates * units};
  const double size = 1 / std::sqrt(units);
  expect_tuned({sequence, {rows, units}}, ".*Recurrence Elementwise", [&](Inputs in) {
    return run_masked(cell, in[0], in[1], weights(in[0], kernel, -size, size),
                      weights(in[0], {kernel[1]}), false);
  });
  expect_tuned_backward(
      {sequence, {rows, units}, kernel, {kernel[1]}}, ".*Recurrence .*Recurrence.*",
      [&](Inputs in) { return run_masked(cell, in[0], in[1], in[2] * (size / 2), in[3], true); });
}

TEST(TunedRecurrence, RunsEveryKindOfCell) {
  for (const auto& [cell, gates] :
       {std::pair<Cell, int>{simple, 1}, {lstm, 4}, {gru, 3}, {two_products, 2}}) {
    SCOPED_TRACE(gates);
    expect_fused(cell, gates, 1, 1, 1);
    expect_fused(cell, gates, 4, 1, 5);
    expect_fused(cell, gates, 5, 7, 17);
  }
}

TEST(TunedRecurrence, SharesOutUnitsWhereRowsAreFew) {
  expect_fused(lstm, 4, 3, 1, 131);
  expect_fused(two_products, 2, 3, 2, 150);
}

}  // namespace
}  // namespace trueshape::ops
