#include "engine/passes/matching.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/elements.h"
#include "core/ops/math/logic.h"
#include "core/ops/math/unary.h"

namespace trueshape::passes {

bool is_replaceable(Node& node) {
  return node.output_count() > 0 && node.definitions.empty() && !node.output().is_constant() &&
         !node.output().is_opaque() && std::ranges::none_of(node.inputs, &Value::is_opaque);
}

bool works_in(const Node& node, DType dtype) {
  return std::ranges::all_of(node.inputs, [&](Value in) { return in.type().dtype == dtype; }) &&
         std::ranges::all_of(node.output_info,
                             [&](const ValueInfo& out) { return out.type.dtype == dtype; });
}

bool is_elementwise(const Node& node) {
  return is_one_of<ops::Binary, ops::Unary, ops::Compare, ops::Select, ops::Cast>(node);
}

bool has_one_element(Value value) {
  return std::ranges::all_of(value.shape(), [](const Dim& size) { return size == 1; });
}

Shape without_leading_ones(const Shape& shape) {
  return {std::ranges::find_if(shape, [](const Dim& size) { return size != 1; }), shape.end()};
}

std::optional<float> constant_number(Value value) {
  if (!value.is_constant() || !has_one_element(value)) return std::nullopt;
  return static_cast<float>(load<double>(value.constant()));
}

std::optional<Clamp> as_clamp(const Node& node) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  if (const auto* unary = node.as<ops::Unary>()) {
    if (unary->function == ops::Unary::Function::kRelu) return Clamp{0, 0, kInfinity};
    if (unary->function == ops::Unary::Function::kRelu6) return Clamp{0, 0, 6};
  }
  const bool is_max = is_binary(node, ops::Binary::Function::kMax);
  if (!is_max && !is_binary(node, ops::Binary::Function::kMin)) return std::nullopt;
  for (const int input : {0, 1}) {
    const std::optional<float> bound = constant_number(node.inputs[1 - input]);
    if (!bound || std::isnan(*bound)) continue;
    return is_max ? Clamp{input, *bound, kInfinity} : Clamp{input, -kInfinity, *bound};
  }
  return std::nullopt;
}

Uses::Uses(const Graph& graph) : uses_(graph.value_count()) {
  std::vector<const Block*> homes(graph.value_count());
  record(graph.main(), homes);
}

void Uses::record(const Block& block, std::vector<const Block*>& homes) {
  for (Node* node : block.nodes) {
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      const int id = node->inputs[i].id();
      uses_[id].push_back(homes[id] == &block ? Use{node, i} : Use());
    }
    for (const Block& inner : node->blocks) record(inner, homes);
    std::fill_n(homes.begin() + node->first_value, node->output_count(), &block);
  }
  for (const Value result : block.results) uses_[result.id()].emplace_back();
}

}  // namespace trueshape::passes
