#include "engine/passes/scans.h"

#include "core/base/elements.h"
#include "core/ir/rewrite.h"
#include "core/ops/array/source.h"
#include "core/ops/control/scan.h"

namespace trueshape {
namespace {

// Takes the number of steps done. Returns whether another step follows, that step's index in the
// sequences, and the new number of steps done.
struct CountStep final : Op {
  explicit CountStep(const ops::Scan& scan) : steps(scan.steps), is_reversed(scan.is_reversed) {}

  std::string_view name() const override { return "CountStep"; }
  Types infer(Graph&, Inputs in) const override {
    return {{DType::kBool, Shape()}, in[0].type(), in[0].type()};
  }
  void evaluate(Evaluation& call) const override {
    const int64_t done = *call.input().data<int64_t>();
    const int64_t count = call.resolve(steps);
    *call.output(0).mutable_data<bool>() = done < count;
    *call.output(1).mutable_data<int64_t>() = is_reversed ? count - 1 - done : done;
    *call.output(2).mutable_data<int64_t>() = done + 1;
  }

  Dim steps;
  bool is_reversed;
};

// Takes a sequence and an index, and returns that step of the sequence.
struct ReadStep final : Op {
  std::string_view name() const override { return "ReadStep"; }
  Types infer(Graph&, Inputs in) const override { return {ops::step_type(in[0])}; }
  void evaluate(Evaluation& call) const override {
    Tensor& step = call.output();
    copy_elements(call.input(0), *call.input(1).data<int64_t>() * step.size(), step, 0,
                  step.size());
  }
};

// Memory for a stack, which WriteStep fills.
struct NewStack final : Op {
  explicit NewStack(Type type) : type(std::move(type)) {}

  std::string_view name() const override { return "NewStack"; }
  Types infer(Graph&, Inputs) const override { return {type}; }
  void evaluate(Evaluation&) const override {}
  Purity purity() const override { return Purity::kVolatile; }

  Type type;
};

// Takes a stack, an index and a step, and writes the step into the stack in place.
struct WriteStep final : Op {
  std::string_view name() const override { return "WriteStep"; }
  Types infer(Graph&, Inputs) const override { return {}; }
  void evaluate(Evaluation& call) const override {
    const Tensor& step = call.input(2);
    copy_elements(step, 0, const_cast<Tensor&>(call.input(0)),
                  *call.input(1).data<int64_t>() * step.size(), step.size());
  }
  Purity purity() const override { return Purity::kEffect; }
};

Values lower(Node& node, const ops::Scan& scan) {
  Graph& graph = *node.graph;
  const auto states = static_cast<int>(scan.state_count);
  const Value none_done = ops::scalar(graph, DType::kInt64, 0);
  Block body = std::move(node.blocks[0]);

  Node* count = nullptr;
  Block test = graph.build_block([&] {
    count = &graph.add(CountStep(scan), {graph.parameter(none_done.type())});
    return Values{count->output(0)};
  });
  const Value place = count->output(1);

  // The states become the loop's variables. The other parameters become nodes that read their step.
  const Values parameters = std::exchange(body.parameters, {});
  test.parameters.insert(test.parameters.begin(), parameters.begin(), parameters.begin() + states);
  for (size_t i = states; i < parameters.size(); ++i) {
    parameters[i].node().op = std::make_shared<ReadStep>();
    parameters[i].node().inputs = {node.inputs[i], place};
  }

  Values stacks;
  for (int i = states; i < node.output_count(); ++i) {
    stacks.push_back(graph.add(NewStack(scan.types[i]), {}).output());
    const Graph::Cursor inside(graph, body, node.origin);
    graph.add(WriteStep(), {stacks.back(), place, body.results[i]});
  }

  Values first(node.inputs.begin(), node.inputs.begin() + states);
  first.push_back(none_done);
  Types types(scan.types.begin(), scan.types.begin() + states);
  types.push_back(none_done.type());
  body.results.resize(states);
  body.results.push_back(count->output(2));
  Values outputs = graph
                       .add(std::make_shared<ops::While>(std::move(types)), std::move(first),
                            {std::move(test), std::move(body)})
                       .outputs();
  outputs.pop_back();
  outputs.insert(outputs.end(), stacks.begin(), stacks.end());
  return outputs;
}

}  // namespace

void lower_scans(Graph& graph) {
  rewrite(graph, [](Node& node) -> std::optional<Values> {
    const auto* scan = node.as<ops::Scan>();
    return scan ? std::optional(lower(node, *scan)) : std::nullopt;
  });
}

}  // namespace trueshape
