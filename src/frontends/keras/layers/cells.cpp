#include "frontends/keras/layers/cells.h"

#include "core/ops/control/scan.h"
#include "core/ops/nn/conv.h"
#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

using Multiply = std::function<Value(Value x, Value kernel)>;

Value by_kernel(Value x, Value kernel) { return ops::matmul(x, kernel); }

bool is_cudnn(const LayerCall& call) { return call.layer().class_name.starts_with("CuDNN"); }

double dropout_rate(const LayerCall& call, std::string_view key) {
  const double rate = call.config.number(key, 0);
  return rate > 0 && rate < 1 && call.training() ? rate : 0;
}

// Whether dropout draws a separate mask for each gate. That is the only difference between Keras's
// two implementations of its cells.
bool drops_gates_apart(const LayerCall& call) {
  const bool is_first = call.config.integer("implementation", 2) == 1;
  return call.generation() != Generation::kTfjs &&
         (is_first || call.config.number("recurrent_dropout", 0) > 0 ||
          spatial_rank(call.layer()) > 0);
}

// Multiplies by the kernel of some gates, after a dropout that is the same at every step.
class Projection {
 public:
  Projection(const LayerCall& call, std::string_view rate_key, const Shape& step_shape,
             Value kernel, int gates, Multiply multiply = by_kernel)
      : multiply_(std::move(multiply)) {
    const double rate = dropout_rate(call, rate_key);
    kernels_ = ops::split_evenly(kernel, -1, drops_gates_apart(call) && rate > 0 ? gates : 1);
    if (rate == 0) return;
    const Value ones = ops::full(call.graph(), kernel.dtype(), step_shape, 1);
    for (size_t i = 0; i < kernels_.size(); ++i) masks_.push_back(drop(ones, rate, step_shape));
  }

  Value operator()(Value x) const {
    Values parts;
    for (size_t i = 0; i < kernels_.size(); ++i) {
      parts.push_back(multiply_(masks_.empty() ? x : x * masks_[i], kernels_[i]));
    }
    return ops::concat(std::move(parts), -1);
  }

 private:
  Multiply multiply_;
  Values kernels_;
  Values masks_;
};

Shape step_shape(Value sequence) { return {sequence.shape().begin() + 1, sequence.shape().end()}; }

// cuDNN reads each gate's part of the stored kernel as its transpose.
Value gate_kernel(const LayerCall& call, std::string_view name, const Dim& features, int gates) {
  const Dim units = call.config.size("units");
  const Value kernel = call.weight(name, {features, units * gates});
  if (!is_cudnn(call)) return kernel;
  Values parts = ops::split_evenly(kernel, 1, gates);
  for (Value& part : parts) part = ops::transpose(ops::reshape(part, {units, -1}), {1, 0});
  return ops::concat(std::move(parts), 1);
}

// Starts a cell with its input projection. The caller adds the bias and the step function.
Cell dense_cell(const LayerCall& call, Value x, int gates) {
  const Value kernel = gate_kernel(call, "kernel", x.dim(-1), gates);
  return {Projection(call, "dropout", step_shape(x), kernel, gates)(x),
          {x.dim(1), call.config.size("units")}};
}

Value recurrent_kernel(const LayerCall& call, int gates) {
  return gate_kernel(call, "recurrent_kernel", call.config.size("units"), gates);
}

Projection feedback(const LayerCall& call, const Cell& cell, Value kernel, int gates,
                    Multiply multiply = by_kernel) {
  return {call, "recurrent_dropout", cell.state_shape, kernel, gates, std::move(multiply)};
}

// The bias as two rows: one for the input projection, and one for the recurrent projection.
Value paired_bias(const LayerCall& call, const Dim& width) {
  if (is_cudnn(call)) return ops::reshape(call.weight("bias", {width * 2}), {2, width});
  return call.optional_weight("bias", {2, width});
}

Value squash(const LayerCall& call, Value x) {
  return is_cudnn(call) ? ops::tanh(x) : call.activate(x);
}

Value gate(const LayerCall& call, Value x) {
  return is_cudnn(call) ? ops::sigmoid(x) : call.activate(x, "recurrent_activation");
}

// Gates in the order input, forget, candidate, output.
Cell with_lstm_step(const LayerCall& call, Cell cell, const Projection& project_state) {
  call.config.ignore({"unit_forget_bias"});
  cell.state_count = 2;
  cell.step = [=](Value input_projection, const Values& states) {
    const Values z = ops::split_evenly(project_state(states[0]) + input_projection, -1, 4);
    const Value kept = gate(call, z[1]) * states[1];
    const Value memory = kept + gate(call, z[0]) * squash(call, z[2]);
    return Values{gate(call, z[3]) * squash(call, memory), memory};
  };
  return cell;
}

Value blend(Value update, Value old, Value candidate) {
  return update * old + (1 - update) * candidate;
}

// Gates in the order update, reset, candidate. The reset gate scales the state's projection.
Cell gru_cell_reset_after(const LayerCall& call, Value x) {
  Cell cell = dense_cell(call, x, 3);
  Value recurrent_bias;
  if (const Value bias = paired_bias(call, cell.input_projection.dim(-1))) {
    cell.input_projection = cell.input_projection + ops::take(bias, 0, 0);
    recurrent_bias = ops::take(bias, 0, 1);
  }
  const Projection project_state = feedback(call, cell, recurrent_kernel(call, 3), 3);
  cell.step = [=](Value input_projection, const Values& states) {
    const Value inner = project_state(states[0]);
    const Values h = ops::split_evenly(recurrent_bias ? inner + recurrent_bias : inner, -1, 3);
    const Values in = ops::split_evenly(input_projection, -1, 3);
    const Value candidate = squash(call, in[2] + gate(call, in[1] + h[1]) * h[2]);
    return Values{blend(gate(call, in[0] + h[0]), states[0], candidate)};
  };
  return cell;
}

// The reset gate scales the state itself.
Cell gru_cell_reset_before(const LayerCall& call, Value x) {
  Cell cell = dense_cell(call, x, 3);
  cell.input_projection = add_bias(call, cell.input_projection);
  const Dim units = cell.state_shape.back();
  const Shape widths = {units * 2, units};
  const Values kernels = ops::split(recurrent_kernel(call, 3), 1, widths);
  const Projection to_gates = feedback(call, cell, kernels[0], 2);
  const Projection to_candidate = feedback(call, cell, kernels[1], 1);
  cell.step = [=](Value input_projection, const Values& states) {
    const Values in = ops::split(input_projection, -1, widths);
    const Values z = ops::split_evenly(to_gates(states[0]) + in[0], -1, 2);
    const Value candidate = squash(call, to_candidate(gate(call, z[1]) * states[0]) + in[1]);
    return Values{blend(gate(call, z[0]), states[0], candidate)};
  };
  return cell;
}

}  // namespace

Cell simple_cell(const LayerCall& call, Value x) {
  Cell cell = dense_cell(call, x, 1);
  cell.input_projection = add_bias(call, cell.input_projection);
  const Projection project_state = feedback(call, cell, recurrent_kernel(call, 1), 1);
  cell.step = [=](Value input_projection, const Values& states) {
    return Values{squash(call, project_state(states[0]) + input_projection)};
  };
  return cell;
}

Cell gru_cell(const LayerCall& call, Value x) {
  const bool resets_after = is_cudnn(call) || call.config.flag("reset_after");
  return resets_after ? gru_cell_reset_after(call, x) : gru_cell_reset_before(call, x);
}

Cell lstm_cell(const LayerCall& call, Value x) {
  Cell cell = dense_cell(call, x, 4);
  cell.input_projection =
      is_cudnn(call)
          ? cell.input_projection + ops::sum(paired_bias(call, cell.input_projection.dim(-1)), {0})
          : add_bias(call, cell.input_projection);
  return with_lstm_step(call, cell, feedback(call, cell, recurrent_kernel(call, 4), 4));
}

Cell conv_lstm_cell(const LayerCall& call, Value x) {
  call.config.ignore({"rank", "data_format"});
  const std::vector<int64_t> sizes = call.config.sizes("kernel_size", spatial_rank(call.layer()));
  const Dim filters = call.config.size("filters");
  const auto kernel = [&](std::string_view name, const Dim& channels) {
    Shape shape = to_shape(sizes);
    shape.insert(shape.end(), {channels, filters * 4});
    return call.weight(name, shape);
  };
  const auto convolve_steps = [&](Value sequence, Value weights) {
    const Value y = ops::conv(ops::fold_steps(sequence), weights, windows_of(call, sizes));
    return ops::unfold_steps(y, sequence.dim(0), sequence.dim(1));
  };
  const auto convolve_state = [](Value state, Value weights) {
    return ops::conv(state, weights, ops::Windows(state.rank() - 2, {.same = true}));
  };

  const Projection project(call, "dropout", step_shape(x), kernel("kernel", x.dim(-1)), 4,
                           convolve_steps);
  Cell cell = {add_bias(call, project(x))};
  cell.state_shape = step_shape(cell.input_projection);
  cell.state_shape.back() = filters;
  return with_lstm_step(
      call, cell, feedback(call, cell, kernel("recurrent_kernel", filters), 4, convolve_state));
}

int spatial_rank(const Layer& layer) {
  if (definition_of(layer).cell != conv_lstm_cell) return 0;
  const Json& sizes = unwrapped(layer.config.at("kernel_size"));
  return sizes.is_array() ? static_cast<int>(sizes.as_array().size()) : 2;
}

Cell make_cell(const LayerCall& call, Value sequence) {
  if (const auto cell = definition_of(call.layer()).cell) return cell(call, sequence);
  const std::string& name = call.layer().class_name;
  throw Error({
      .code = Code::kUnsupportedOp,
      .message = fmt::format("Trueshape does not know what a cell of the class {} computes", name),
      .help = "export a SavedModel with `model.export(\"folder\")`, which spells the cell out",
  });
}

}  // namespace trueshape::keras
