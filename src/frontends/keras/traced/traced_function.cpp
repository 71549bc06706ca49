#include "frontends/keras/traced/traced_function.h"

#include "core/ops/control/state.h"
#include "core/ops/core.h"
#include "frontends/keras/traced/trace.h"
#include "frontends/tensorflow/node_call.h"

namespace trueshape::keras {
namespace {

using tensorflow::NodeDef;

// The variables that a function uses are constants, except for the state of a metric.
class FunctionSurroundings final : public tensorflow::Surroundings {
 public:
  FunctionSurroundings(Graph& graph, std::string state_key)
      : graph_(graph), state_key_(std::move(state_key)) {}

  Value read(const NodeDef& variable) override {
    if (!variable.find("is_state")) return value_of(variable);
    return ops::read_variable(graph_, state_of(variable));
  }

  void write(const NodeDef& variable, Value value) override {
    if (!variable.find("is_state")) fail(Code::kUnsupportedOp, "it changes a variable as it runs");
    ops::write_variable(state_of(variable), value);
  }

  Values call_layer(const tensorflow::NodeCall&) override {
    fail(Code::kUnsupportedOp, "it calls py_function or numpy_function, which cannot be traced");
  }

 private:
  Value value_of(const NodeDef& variable) const {
    return ops::constant(graph_, variable.find("value")->tensor().read());
  }

  VariableId add_state(const std::string& name, Tensor zeros) const {
    return graph_.add_variable({.key = state_key_ + '/' + name,
                                .initial = StoredTensor(std::move(zeros)),
                                .changes = true});
  }

  // The state is zeroed between epochs, and a flag tells that it must take its first value again.
  VariableId state_of(const NodeDef& variable) {
    if (const auto found = states_.find(&variable); found != states_.end()) return found->second;
    const Graph::Cursor outside_loops(graph_, graph_.main(), graph_.current_origin());
    const Value first = value_of(variable);
    const std::string name = fmt::to_string(variable.find("index")->integer());
    const VariableId state =
        add_state(name, Tensor(first.dtype(), static_extents(first.shape()).value()));
    const VariableId flag = add_state(name + "/is_set", Tensor(DType::kFloat32, {}));
    const Value is_set = ops::greater(ops::read_variable(graph_, flag), 0);
    ops::write_variable(state, ops::select(is_set, ops::read_variable(graph_, state), first));
    ops::write_variable(flag, ops::scalar(graph_, DType::kFloat32, 1));
    return states_[&variable] = state;
  }

  Graph& graph_;
  std::string state_key_;
  std::map<const NodeDef*, VariableId> states_;
};

Value call_traced(const Json& annotation, const Operand& arguments, bool has_batch,
                  const std::string& state_key) {
  Values inputs;
  Json request = Json::Object{{"arguments", encode_operand(arguments, inputs)}};
  const Trace trace(annotation, std::move(request), inputs,
                    [&](Value, int axis) { return has_batch && axis == 0; });
  Graph& graph = inputs.front().graph();
  FunctionSurroundings surroundings(graph, state_key);
  return trace.lower(graph, surroundings).at(0);
}

}  // namespace

Value apply_traced_function(const Json& annotation, Value x, bool has_batch) {
  return call_traced(annotation, {.items = {{MaskedValue{x}}}}, has_batch, {});
}

Value judge_with_traced_function(const Json& annotation, const JudgedBatch& batch,
                                 const std::string& state_key) {
  const auto optional = [](Value x) { return x ? Operand{MaskedValue{x}} : Operand(); };
  const Operand arguments{.items = {optional(batch.labels),
                                    {batch.predictions},
                                    optional(batch.logits),
                                    optional(batch.sample_weights)}};
  return call_traced(annotation, arguments, true, state_key);
}

}  // namespace trueshape::keras
