#include "core/autodiff/loop.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/autodiff/gradients.h"
#include "core/ops/control/list_gradient.h"
#include "core/ops/control/scan.h"
#include "core/ops/core.h"

namespace trueshape::autodiff {
namespace {

// A set of values. It admits only those that can carry a gradient.
class Marks {
 public:
  bool has(Value value) const { return ids_.contains(value.id()); }
  // Returns whether the set grew.
  bool add(Value value) { return can_carry_gradient(value) && ids_.insert(value.id()).second; }

  void spread(const Values& from, const Values& to) {
    if (std::ranges::none_of(from, [&](Value value) { return has(value); })) return;
    for (const Value value : to) add(value);
  }

 private:
  std::unordered_set<int> ids_;
};

int64_t index_of(const Values& values, Value value) {
  return std::ranges::find(values, value) - values.begin();
}

Value without_views(Value x) {
  while (x.node().as<ops::Reshape>()) x = x.node().inputs[0];
  return x;
}

// An integer that is known before the loop runs.
std::optional<Dim> known_size(Value x) {
  const std::optional<Elements> elements = is_integer(x.dtype()) ? x.elements() : std::nullopt;
  if (!elements || elements->size() != 1 || !elements->front()) return std::nullopt;
  const Dim& size = elements->front()->numerator;
  return size.is_constant() ? std::optional(size) : std::nullopt;
}

bool is_successor(Value next, Value current) {
  const Node& node = without_views(next).node();
  const auto* binary = node.as<ops::Binary>();
  return binary != nullptr && binary->function == ops::Binary::Function::kAdd &&
         node.inputs[0] == current && known_size(node.inputs[1]) == Dim(1);
}

// Adds an empty list. It is a constant without inputs, so it can go at the start of the main block,
// where every loop can see it.
Value empty_tape(Graph& graph) {
  const Block made = graph.build_block(
      [&] { return Values{ops::constant(graph, Tensor(DType::kList, Extents()))}; });
  graph.main().nodes.insert(graph.main().nodes.begin(), made.nodes.front());
  return made.results.front();
}

}  // namespace

Loop::Loop(Node& node) : node_(node), body_(node.blocks.back()), state_count_(node.inputs.size()) {
  body_.parameters = node.blocks.front().parameters;
  if (const auto* scan = node.as<ops::Scan>()) {
    state_count_ = scan->state_count;
    is_reversed_ = scan->is_reversed;
  }
}

std::vector<bool> Loop::states_between(Inputs sources, Inputs output_gradients) const {
  Marks depends;
  for (const Value source : sources) depends.add(source);
  for (size_t i = 0; i < node_.inputs.size(); ++i) {
    if (depends.has(node_.inputs[i])) depends.add(body_.parameters[i]);
  }
  Marks matters;
  for (size_t i = 0; i < output_gradients.size(); ++i) {
    if (output_gradients[i]) matters.add(i < state_count_ ? body_.parameters[i] : body_.results[i]);
  }

  for (bool has_new_finding = true; std::exchange(has_new_finding, false);) {
    for (Node* node : body_.nodes) depends.spread(operands_of(*node), node->outputs());
    for (Node* node : body_.nodes | std::views::reverse) {
      matters.spread(node->outputs(), operands_of(*node));
    }
    for (size_t i = 0; i < state_count_; ++i) {
      if (depends.has(body_.results[i]) && depends.add(body_.parameters[i])) has_new_finding = true;
      if (matters.has(body_.parameters[i]) && matters.add(body_.results[i])) has_new_finding = true;
    }
  }
  std::vector<bool> between(state_count_);
  for (size_t i = 0; i < state_count_; ++i) {
    between[i] = depends.has(body_.parameters[i]) && matters.has(body_.parameters[i]);
  }
  return between;
}

Loop::History Loop::record_history(const Values& values) {
  return node_.as<ops::Scan>() ? record_in_scan(values) : record_in_while(values);
}

Loop::History Loop::record_in_scan(const Values& values) {
  ops::Scan scan = *node_.as<ops::Scan>();
  Values& results = node_.blocks[0].results;
  History history = {scan.steps};
  for (const Value value : values) {
    const size_t parameter = index_of(body_.parameters, value);
    if (parameter >= state_count_ && parameter < body_.parameters.size()) {
      history.stacks.push_back(node_.inputs[parameter]);
      continue;
    }
    const auto stacked = std::find(results.begin() + state_count_, results.end(), value);
    history.stacks.push_back(node_.output(static_cast<int>(stacked - results.begin())));
    if (stacked != results.end()) continue;
    results.push_back(value);
    scan.types.push_back(ops::stack_type(value, scan.steps));
  }
  extend(std::make_shared<ops::Scan>(std::move(scan)));
  return history;
}

// Appends each value to a list of its own in every step. If the number of steps is not known, one
// extra list counts them.
Loop::History Loop::record_in_while(const Values& values) {
  Graph& graph = *node_.graph;
  Block& test = node_.blocks[0];
  Block& body = node_.blocks[1];
  std::optional<Dim> steps = counted_steps(test.results[0]);
  Values taped = values;
  const Value empty = empty_tape(graph);
  if (!steps) taped.push_back(empty);

  ops::While loop = *node_.as<ops::While>();
  const int first_tape = node_.output_count();
  for (const Value value : taped) {
    const Graph::Cursor in_test(graph, test, node_.origin);
    const Value tape = graph.parameter(empty.type());
    const Graph::Cursor in_body(graph, body, node_.origin);
    body.results.push_back(ops::appended(tape, value));
    node_.inputs.push_back(empty);
    loop.types.push_back(empty.type());
  }
  extend(std::make_shared<ops::While>(std::move(loop)));

  History history = {steps ? *steps : ops::list_length({node_.outputs().back()})};
  for (int i = 0; i < std::ssize(values); ++i) {
    history.stacks.push_back(
        ops::stacked_as(node_.output(first_tape + i), ops::stack_type(values[i], history.steps)));
  }
  return history;
}

// Returns the number of steps of a loop that counts up to a limit, as most do. Knowing it gives the
// backward pass static shapes.
std::optional<Dim> Loop::counted_steps(Value goes_on) const {
  const Node& test = without_views(goes_on).node();
  if (const auto* binary = test.as<ops::Binary>()) {
    if (binary->function != ops::Binary::Function::kAnd) return std::nullopt;
    const std::optional<Dim> left = counted_steps(test.inputs[0]);
    const std::optional<Dim> right = left ? counted_steps(test.inputs[1]) : std::nullopt;
    return right ? std::optional(min(*left, *right)) : std::nullopt;
  }
  const auto* compare = test.as<ops::Compare>();
  if (!compare || compare->test != ops::Compare::Test::kLess) return std::nullopt;
  const size_t counter = index_of(body_.parameters, test.inputs[0]);
  if (counter >= state_count_ || !is_successor(body_.results[counter], test.inputs[0])) {
    return std::nullopt;
  }
  const std::optional<Dim> first = known_size(node_.inputs[counter]);
  const std::optional<Dim> limit = known_size(test.inputs[1]);
  return first && limit ? std::optional(max(*limit - *first, 0)) : std::nullopt;
}

// Values refer to their node by its address, so the node is replaced in place.
void Loop::extend(std::shared_ptr<const Op> op) {
  Block elsewhere;
  const Graph::Cursor cursor(*node_.graph, elsewhere, node_.origin);
  const Node& extended = node_.graph->add(std::move(op), node_.inputs);
  node_.op = extended.op;
  node_.output_info = extended.output_info;
  node_.first_value = extended.first_value;
}

}  // namespace trueshape::autodiff
