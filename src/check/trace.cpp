#include "check/trace.h"

#include <bit>

#include "core/base/places.h"

namespace trueshape::checking {
namespace {

// The input and this many of the last steps are shown.
constexpr ptrdiff_t kLastSteps = 6;

uint32_t input_axes_of(Value value) {
  uint32_t axes = 0;
  if (!value || value.is_opaque()) return axes;
  for (const Dim& size : value.shape()) axes |= size.lineage.input_axes;
  return axes;
}

// The operand that carries the most of `axes`, or null if all are constants.
Value main_operand(const Origin& origin, uint32_t axes) {
  Value best;
  for (const Value operand : origin.inputs) {
    if (!operand || operand.is_constant()) continue;
    const auto share = [&](Value value) { return std::popcount(input_axes_of(value) & axes); };
    if (!best || share(operand) > share(best)) best = operand;
  }
  return best;
}

TraceStep step_at(Value value) {
  const Origin& origin = value.graph().origins()[value.node().origin];
  return {origin.name, origin.op, reported(value.type().shape)};
}

// Adds to `stops` each value on the path to `value` whose shape differs from its predecessor's.
void add_way_to(Value value, uint32_t input_axes, std::map<int, Value>& stops) {
  while (value && value.node().origin != 0) {
    Value earlier = main_operand(value.graph().origins()[value.node().origin], input_axes);
    if (earlier && earlier.id() >= value.id()) earlier = {};
    if (!earlier || earlier.type().shape != value.type().shape) stops.emplace(value.id(), value);
    value = earlier;
  }
}

std::vector<TraceStep> shortened(const std::map<int, Value>& stops) {
  std::vector<TraceStep> steps;
  steps.reserve(stops.size());
  for (const auto& [id, value] : stops) steps.push_back(step_at(value));
  if (std::ssize(steps) > kLastSteps + 1) steps.erase(steps.begin() + 1, steps.end() - kLastSteps);
  return steps;
}

// The operand axis that has `size`, using lineage to tell equal sizes apart. Empty unless unique.
std::optional<int> axis_with(const Dim& size, const Values& operands) {
  std::optional<int> found;
  for (const Value operand : operands) {
    for (int axis = 0; operand && !operand.is_opaque() && axis < operand.rank(); ++axis) {
      const Dim& own = operand.dim(axis);
      if (own != size || own.lineage.input_axes != size.lineage.input_axes) continue;
      if (found.value_or(axis) != axis) return std::nullopt;
      found = axis;
    }
  }
  return found;
}

}  // namespace

std::vector<TraceStep> trace_to(Value value, uint32_t input_axes) {
  std::map<int, Value> stops;
  add_way_to(value, input_axes, stops);
  return shortened(stops);
}

uint32_t input_axes_of(const Graph& graph, const Fault& fault) {
  if (const std::optional<Condition>& demand = fault.refuted) {
    return demand->left.lineage.input_axes | demand->right.lineage.input_axes;
  }
  uint32_t axes = 0;
  for (const Value operand : graph.origins()[fault.origin].inputs) axes |= input_axes_of(operand);
  return axes;
}

std::vector<TraceStep> trace_to(const Graph& graph, const Fault& fault) {
  const Origin& origin = graph.origins()[fault.origin];
  const uint32_t axes = input_axes_of(graph, fault);
  std::map<int, Value> stops;
  for (const Value operand : origin.inputs) {
    if (operand && !operand.is_constant()) add_way_to(operand, axes, stops);
  }
  if (stops.empty()) return {};
  std::vector<TraceStep> steps = shortened(stops);
  steps.push_back({origin.name, origin.op, std::nullopt});
  return steps;
}

void add_axes(Finding& finding, const Program& program, const Fault& fault) {
  if (!fault.refuted) return;
  const Values& operands = program.graph().origins()[fault.origin].inputs;
  const auto at = std::ranges::find(finding.places, Place::Role::kAt, &Place::role);
  if (at != finding.places.end()) {
    at->axis = axis_with(fault.refuted->left, operands);
    if (!at->axis) at->axis = axis_with(fault.refuted->right, operands);
  }
  const uint32_t mask = input_axes_of(program.graph(), fault);
  for (size_t bit = 0; bit < program.input_axes().size(); ++bit) {
    if (((mask >> bit) & 1) == 0) continue;
    const auto [input, axis] = program.input_axes()[bit];
    finding.places.push_back(
        {.kind = Place::Kind::kInput, .name = program.inputs()[input].name, .axis = axis});
  }
}

void blame_layer(Finding& finding, const Graph& graph, std::string_view name) {
  const auto origin = std::ranges::find(graph.origins(), name, &Origin::name);
  set_cause(finding, Place::Kind::kLayer, name, origin == graph.origins().end() ? "" : origin->op);
}

}  // namespace trueshape::checking
