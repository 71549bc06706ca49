#include "engine/passes/recurrence/gates.h"

#include <algorithm>
#include <set>

#include "core/ir/builtin_ops.h"
#include "core/ops/control/scan.h"
#include "core/ops/core.h"
#include "engine/passes/fusion/formulas.h"

namespace trueshape::passes {
namespace {

class Splitter {
 public:
  Splitter(const Node& scan, const Extents& state)
      : body_(scan.blocks[0]), graph_(*scan.graph), inner_(body_.nodes.begin(), body_.nodes.end()) {
    step_.rows = state[0];
    step_.units = state[1];
  }

  std::optional<GatedStep> split() {
    bool fits = false;
    const auto translate_all = [&] {
      fits = std::ranges::all_of(body_.nodes, [&](Node* node) { return translate(*node); }) &&
             std::ranges::all_of(body_.results, [&](Value result) { return is_full(result); });
      for (const Value result : fits ? body_.results : Values())
        step_.results.push_back(gates_of(result));
      return Values();
    };
    step_.nodes = graph_.build_block(translate_all).nodes;
    return fits ? std::optional(std::move(step_)) : std::nullopt;
  }

 private:
  // Whether the value is a whole number of gates wide, or broadcasts to a gate.
  bool is_gated(Value value) const {
    const std::optional<Extents> extents =
        value.is_opaque() ? std::nullopt : static_extents(value.shape());
    if (!extents || extents->size() > 2 ||
        (value.dtype() != DType::kFloat32 && value.dtype() != DType::kBool))
      return false;
    const bool rows_fit =
        extents->size() < 2 || extents->front() == 1 || extents->front() == step_.rows;
    return rows_fit && (extents->empty() || extents->back() == 1 ||
                        (extents->back() > 0 && extents->back() % step_.units == 0));
  }

  bool is_full(Value value) const {
    return is_gated(value) && value.dtype() == DType::kFloat32 && value.rank() == 2 &&
           value.dim(0) == step_.rows && value.dim(1).value() % step_.units == 0;
  }

  bool is_invariant(Value value) const {
    return value.is_constant() || !inner_.contains(&value.node());
  }

  int64_t count_gates(Value value) const {
    return value.rank() == 0 ? 1 : std::max<int64_t>(value.dim(-1).value() / step_.units, 1);
  }

  Values new_gates(Value whole) {
    Type type = whole.type();
    type.shape->back() = step_.units;
    Values gates;
    for (int64_t i = 0; i < count_gates(whole); ++i) gates.push_back(graph_.parameter(type));
    return gates;
  }

  const Values& gates_of(Value value) {
    Values& gates = gates_[value.id()];
    if (!gates.empty()) return gates;
    gates = count_gates(value) == 1 ? Values{value} : new_gates(value);
    for (int64_t i = 0; i < std::ssize(gates); ++i) step_.sources[gates[i].id()] = {value, i};
    return gates;
  }

  bool translate(Node& node) {
    if (node.output_count() != 1 || !node.definitions.empty()) return false;
    if (node.as<Parameter>() != nullptr || node.output().is_constant()) return true;
    if (!is_gated(node.output())) return false;
    Values gates = translated(node);
    return !(gates_[node.first_value] = std::move(gates)).empty();
  }

  // These give the gates of the node's output, or none if it does not fit.
  Values translated(Node& node) {
    if (const auto* product = node.as<ops::MatMul>()) return translate_product(node, *product);
    if (!std::ranges::all_of(node.inputs, [&](Value input) { return is_gated(input); })) return {};
    if (const auto* slice = node.as<ops::Slice>()) return translate_slice(node, slice->region);
    if (const auto* concat = node.as<ops::Concat>())
      return concat->axis == 1 ? translate_concat(node) : Values();
    return fits_in_formula(node) ? translate_elementwise(node) : Values();
  }

  Values translate_product(Node& node, const ops::MatMul& product) {
    const Value weights = node.inputs[1];
    if (product.transpose_a || !is_full(node.inputs[0]) || !is_full(node.output()) ||
        !is_invariant(weights) || !static_extents(weights.shape()))
      return {};
    const Values left = gates_of(node.inputs[0]);
    Values gates = new_gates(node.output());
    step_.products[gates[0].id()] = {left, weights, product.transpose_b, gates};
    return gates;
  }

  Values translate_slice(Node& node, const ops::Region& region) {
    const Value whole = node.inputs[0];
    if (!is_full(whole) || !is_full(node.output()) || region.step != Extents{1, 1} ||
        !region.begin[1].is_constant() || region.begin[1].value() % step_.units != 0)
      return {};
    const auto first = gates_of(whole).begin() + region.begin[1].value() / step_.units;
    return {first, first + count_gates(node.output())};
  }

  Values translate_concat(const Node& node) {
    Values gates;
    for (const Value part : node.inputs) {
      if (!is_full(part)) return {};
      std::ranges::copy(gates_of(part), std::back_inserter(gates));
    }
    return gates;
  }

  Values translate_elementwise(Node& node) {
    Values gates;
    for (int64_t gate = 0; gate < count_gates(node.output()); ++gate) {
      Values inputs;
      for (const Value input : node.inputs)
        inputs.push_back(gates_of(input)[gate % count_gates(input)]);
      gates.push_back(graph_.add(node.op, std::move(inputs)).output());
    }
    return gates;
  }

  const Block& body_;
  Graph& graph_;
  std::set<const Node*> inner_;
  std::map<int, Values> gates_;  // by the id of a value of the step
  GatedStep step_;
};

}  // namespace

std::optional<GatedStep> split_into_gates(const Node& scan) {
  const ops::Scan& op = *scan.as<ops::Scan>();
  if (op.state_count == 0 || !op.steps.is_constant() || op.steps == 0 ||
      scan.blocks[0].always_fails)
    return std::nullopt;
  const Shape& shape = scan.inputs[0].shape();
  const std::optional<Extents> state = static_extents(shape);
  const auto is_like_first = [&](Value first) { return first.shape() == shape; };
  if (!state || state->size() != 2 || std::ranges::count(*state, 0) > 0 ||
      !std::ranges::all_of(std::span(scan.inputs).first(op.state_count), is_like_first)) {
    return std::nullopt;
  }
  return Splitter(scan, *state).split();
}

}  // namespace trueshape::passes
