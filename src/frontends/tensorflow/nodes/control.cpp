// Branches and loops over functions, and the nodes that pass on operands of any kind.
#include "core/base/suggest.h"
#include "core/ops/control/assertion.h"
#include "core/ops/core.h"
#include "frontends/tensorflow/node_call.h"

namespace trueshape::tensorflow {
namespace {

Operands operands_with_variables_read(const NodeCall& call, int first) {
  Operands operands;
  for (int i = first; i < std::ssize(call.operands); ++i) {
    operands.push_back(call.lowering.read_if_variable(call.operands[i]));
  }
  return operands;
}

// A scalar is true unless it is zero or empty, and any other tensor unless it has no elements.
Value truth_of(Value x) {
  if (x.rank() > 0)
    return ops::greater(ops::size_scalar(x.graph(), product(x.shape()), DType::kInt64), 0);
  return x.dtype() == DType::kBool ? x : ops::not_equal(x, ops::zero(x.graph(), x.dtype()));
}

Operands call_one_of(const NodeCall& call, Value index, const std::vector<std::string>& functions) {
  const Operands arguments = operands_with_variables_read(call, 1);
  std::vector<std::function<Operands()>> branches;
  branches.reserve(functions.size());
  for (const std::string& function : functions) {
    branches.emplace_back([&] { return call.lowering.call(function, arguments); });
  }
  const Lowering::Nesting nesting(call.lowering, !index.is_constant());
  return branch_operands(index, branches);
}

std::string function_named(const NodeCall& call, std::string_view attribute) {
  return call.attributes.attribute(attribute).function();
}

Operands if_else(const NodeCall& call) {
  return call_one_of(call, ops::cast(truth_of(call.tensor(0)), DType::kInt32),
                     {function_named(call, "else_branch"), function_named(call, "then_branch")});
}

Operands switch_case(const NodeCall& call) {
  require_integer(call.tensor(0), "the branch's index");
  return call_one_of(call, call.tensor(0), call.attributes.attribute("branches").functions());
}

Operands while_loop(const NodeCall& call) {
  const auto condition = [&](const Operands& current) {
    const Operands results = call.lowering.call(function_named(call, "cond"), current);
    if (results.size() != 1) fail(Code::kInvalidOp, "its condition has {} results", results.size());
    const Value result = call.lowering.tensor(results[0]);
    return result.is_opaque() ? result : truth_of(result);
  };
  const auto body = [&](const Operands& current) {
    return call.lowering.call(function_named(call, "body"), current);
  };
  const Lowering::Nesting nesting(call.lowering, true, /*is_loop=*/true);
  return loop_operands(call.graph(), operands_with_variables_read(call, 0), condition, body);
}

// A Switch passes its input to every output, since a side is only evaluated if it is taken.
Operands fork(const NodeCall& call) {
  return Operands(switch_output_count(call.node), call.operand(0));
}

// What is left of a Merge once a converter has cut away the side that is never taken.
Operands lone_merge(const NodeCall& call) {
  if (call.operands.size() != 1)
    fail(Code::kUnsupportedOp, "no one Switch chooses between its inputs");
  return {call.operand(0), ops::zero(call.graph(), DType::kInt32)};
}

// A loop without `back_prop` stops the gradients of all its variables, lists and handles too.
Operands without_gradient(const NodeCall& call) {
  Operand operand = call.lowering.read_if_variable(call.operand(0));
  if (auto* tensor = std::get_if<Value>(&operand)) *tensor = ops::stop_gradient(*tensor);
  if (auto* list = std::get_if<ops::List>(&operand)) {
    list->handle = ops::stop_gradient(list->handle);
    if (list->stacked) list->stacked = ops::stop_gradient(list->stacked);
  }
  return {operand};
}

// TensorFlow puts an assertion in a branch that is taken only if it fails. So inside a block, a
// condition that is always false is not a fault of the model, and is only checked at run time.
Operands assertion(const NodeCall& call) {
  Values operands{ops::reshape(call.tensor(0), {})};
  for (int i = 1; i < std::ssize(call.operands); ++i) operands.push_back(call.tensor(i));
  const int64_t most_elements = call.attributes.integer("summarize", 3);
  if (call.lowering.is_in_block()) {
    call.graph().add(ops::Assert(most_elements), operands);
  } else {
    ops::assert_that(operands[0], {operands.begin() + 1, operands.end()}, most_elements);
  }
  return {};
}

Operands pipeline_end(const NodeCall& call) {
  const std::string first = call.node.name + ":0";
  throw Error(
      {.code = Code::kUnsupportedOp,
       .message = "it reads from an input pipeline, which Trueshape never runs",
       .suggestions = {suggest("make its outputs inputs instead: {}", action::GiveInput{first}),
                       suggest("{}, and so on", action::GiveShape{first})}});
}

Operands unfed(const NodeCall&) {
  fail(Code::kInputCount, "it needs a value, but is not an input of the model");
}

}  // namespace

void add_control_nodes(NodeTable& table) {
  table.add("If StatelessIf", if_else);
  table.add("Case StatelessCase", switch_case);
  table.add("While StatelessWhile", while_loop);
  table.add("Switch RefSwitch _SwitchN", fork);
  table.add("Merge RefMerge", lone_merge);
  table.add("Identity RefIdentity LoopCond NextIteration RefNextIteration",
            [](const NodeCall& call) { return Operands{call.operand(0)}; });
  table.add("IdentityN", [](const NodeCall& call) { return call.operands; });
  table.add("OptionalNone OptionalFromValue", [](const NodeCall&) { return Operands{Unusable()}; });
  table.add(kPipelineEnds, pipeline_end);
  table.add("StopGradient", without_gradient);
  table.add("ToBool", [](const NodeCall& call) { return Operands{truth_of(call.tensor(0))}; });
  table.add("Assert", assertion);
  table.add("Placeholder PlaceholderV2", unfed);
}

}  // namespace trueshape::tensorflow
