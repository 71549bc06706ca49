#include "diagnose/trace.h"

#include <bit>

namespace trueshape::diagnose {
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
  return {origin.name, origin.op, report(value.type().shape)};
}

}  // namespace

std::vector<TraceStep> trace_to(Value value, uint32_t input_axes) {
  std::vector<TraceStep> steps;
  while (value && value.node().origin != 0) {
    Value earlier = main_operand(value.graph().origins()[value.node().origin], input_axes);
    if (earlier && earlier.id() >= value.id()) earlier = {};
    if (!earlier || earlier.type().shape != value.type().shape) steps.push_back(step_at(value));
    value = earlier;
  }
  if (std::ssize(steps) > kLastSteps + 1) steps.erase(steps.begin() + kLastSteps, steps.end() - 1);
  std::ranges::reverse(steps);
  return steps;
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
  const Value main = main_operand(origin, axes);
  if (!main) return {};
  std::vector<TraceStep> steps = trace_to(main, axes);
  // The first operand of another shape is the other side of the disagreement.
  for (const Value other : origin.inputs) {
    if (!other || other.is_constant() || other.type().shape == main.type().shape) continue;
    std::erase_if(steps, [&](const TraceStep& step) { return step.name == step_at(other).name; });
    steps.push_back(step_at(other));
    break;
  }
  steps.push_back({origin.name, origin.op, std::nullopt});
  return steps;
}

}  // namespace trueshape::diagnose
