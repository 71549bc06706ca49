#include "core/ops/control/scan.h"

#include <array>

#include "core/ir/demands.h"
#include "core/ops/array/movement.h"

namespace trueshape::ops {
namespace {

Values flattened(const Scanned& scanned) {
  Values values = scanned.states;
  values.insert(values.end(), scanned.sequences.begin(), scanned.sequences.end());
  return values;
}

}  // namespace

std::string Scan::settings() const {
  return fmt::format("steps={}, states={}, reversed={}", steps, state_count, is_reversed);
}

Type step_type(Value sequence) {
  require_min_rank(sequence, 1, "a sequence");
  return {sequence.dtype(), Shape(sequence.shape().begin() + 1, sequence.shape().end())};
}

Type stack_type(Value step, const Dim& steps) {
  Shape shape = step.shape();
  shape.insert(shape.begin(), steps);
  return {step.dtype(), std::move(shape)};
}

Value fold_steps(Value x) {
  require_min_rank(x, 2, "a sequence");
  Shape shape = *step_type(x).shape;
  shape.front() = x.dim(0) * x.dim(1);
  return reshape(x, std::move(shape));
}

Value unfold_steps(Value x, const Dim& first, const Dim& second) {
  require_min_rank(x, 1, "a step");
  Shape shape = x.shape();
  shape.front() = second;
  shape.insert(shape.begin(), first);
  return reshape(x, std::move(shape));
}

Node& add_scan(Graph& graph, const Dim& steps, const Scanned& first, bool is_reversed, Block body) {
  const size_t state_count = first.states.size();
  for (const Value sequence : first.sequences) {
    graph.require_equal(sequence.dim(0), steps, "one sequence has {0} steps and another {1}");
  }
  Types types;
  for (size_t i = 0; i < body.results.size(); ++i) {
    const Value result = body.results[i];
    if (i < state_count) {
      require_same_dtype(std::array{first.states[i], result});
      require_same_shape(graph, first.states[i].shape(), result.shape());
    }
    types.push_back(i < state_count ? first.states[i].type() : stack_type(result, steps));
  }
  return graph.add(std::make_shared<Scan>(std::move(types), steps, state_count, is_reversed),
                   flattened(first), {std::move(body)});
}

Scanned scan(const Dim& steps, const Scanned& first, bool is_reversed,
             FunctionRef<Scanned(const Scanned&)> step) {
  Graph& graph = flattened(first).at(0).graph();
  Block body = graph.build_block([&] {
    Scanned current;
    for (const Value x : first.states) current.states.push_back(graph.parameter(x.type()));
    for (const Value x : first.sequences)
      current.sequences.push_back(graph.parameter(step_type(x)));
    return flattened(step(current));
  });
  const Values outputs = add_scan(graph, steps, first, is_reversed, std::move(body)).outputs();
  const auto stacks = outputs.begin() + std::ssize(first.states);
  return {{outputs.begin(), stacks}, {stacks, outputs.end()}};
}

}  // namespace trueshape::ops
