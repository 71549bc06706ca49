#include "check/targets/magnitudes.h"

#include <algorithm>
#include <cmath>

#include "core/base/elements.h"
#include "core/ir/rewrite.h"
#include "core/ops/core.h"
#include "engine/passes/matching.h"

namespace trueshape::targets {
namespace {

using passes::is_one_of;

// Arithmetic on bounds this large could overflow, and they are far past every limit.
constexpr double kLargestBound = 0x1p40;

// For a node that only moves or rounds numbers, how many leading operands supply them. Otherwise 0.
size_t count_moved_operands(const Node& node) {
  using enum ops::Unary::Function;
  if (const auto* unary = node.as<ops::Unary>()) {
    constexpr std::array kKeepingBounds = {kNeg, kAbs, kFloor, kCeil, kRound, kRelu};
    return std::ranges::count(kKeepingBounds, unary->function);
  }
  if (is_one_of<ops::Concat, ops::Pad, ops::Select>(node)) return node.inputs.size();
  const bool moves_first = is_one_of<ops::Reshape, ops::Transpose, ops::Broadcast, ops::Slice,
                                     ops::Gather, ops::Cast, ops::StopGradient>(node);
  return moves_first ? 1 : 0;
}

Dim largest_of(const Shape& bounds) {
  if (bounds.empty()) return 0;
  Dim largest = bounds.front();
  for (const Dim& bound : bounds) largest = max(largest, bound);
  return largest;
}

std::optional<Shape> combined(const Node& node, const Shape& a, const Shape& b) {
  using enum ops::Binary::Function;
  const ops::Binary::Function function = node.as<ops::Binary>()->function;
  if (function == kAdd || function == kSub) return Shape{largest_of(a) + largest_of(b)};
  if (function == kMul) return Shape{largest_of(a) * largest_of(b)};
  if (function == kMin || function == kMax) return Shape{max(largest_of(a), largest_of(b))};
  if (function == kFloorMod || function == kTruncateMod) return b;
  const bool divides = function == kDiv || function == kFloorDiv;
  return divides && is_integer(node.inputs[0].dtype()) ? std::optional(a) : std::nullopt;
}

}  // namespace

Magnitudes::Magnitudes(const Graph& graph, const SizeLimits& limits) : limits_(limits) {
  const auto is_free_of_data = [&](Value value) {
    return value.is_constant() || bounds_.contains(value.id());
  };
  for_each_node(graph.main(), [&](Node& node) {
    const bool is_source = is_one_of<ops::Sizes, ops::Iota>(node);
    if ((node.inputs.empty() && !is_source) || !node.blocks.empty() ||
        !std::ranges::all_of(node.inputs, is_free_of_data)) {
      return;
    }
    for (const Value output : node.outputs()) {
      if (!output.is_constant() && !output.is_opaque()) bounds_[output.id()] = of_result(node);
    }
  });
}

std::optional<Shape> Magnitudes::of(Value value) const {
  if (const auto found = bounds_.find(value.id()); found != bounds_.end()) return found->second;
  return value.is_constant() ? Shape() : of_elements(value.elements().value_or(Elements()));
}

Shape Magnitudes::of_elements(const Elements& elements) const {
  Shape bounds;
  for (const std::optional<Element>& element : elements) {
    if (!element) continue;
    const Dim& number = element->numerator;
    bounds.push_back(
        ceil_div(limits_.at_large_sizes(number) < 0 ? -number : number, element->denominator));
  }
  return bounds;
}

std::optional<Shape> Magnitudes::of_operand(Value value) const {
  if (!is_float(value.dtype()) && !is_integer(value.dtype())) return Shape{1};
  if (!value.is_constant()) return of(value);
  double largest = 0;
  for (const double x : load_all<double>(value.constant()))
    largest = std::max(largest, std::abs(x));
  if (largest > kLargestBound) return std::nullopt;
  return Shape{static_cast<int64_t>(std::ceil(largest))};
}

std::optional<Shape> Magnitudes::of_result(Node& node) const {
  if (node.output_count() != 1) return std::nullopt;
  const std::optional<Elements> elements = node.output().elements();
  const auto is_known = [](const std::optional<Element>& element) { return element.has_value(); };
  if (elements && std::ranges::all_of(*elements, is_known)) return of_elements(*elements);
  if (const auto* iota = node.as<ops::Iota>()) return Shape{iota->length - 1};
  if (node.as<ops::Binary>()) {
    const std::optional<Shape> a = of_operand(node.inputs[0]);
    const std::optional<Shape> b = of_operand(node.inputs[1]);
    try {
      return a && b ? combined(node, *a, *b) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;  // the bound overflows
    }
  }
  const size_t moved = count_moved_operands(node);
  if (moved == 0) return std::nullopt;
  Shape bounds;
  for (const Value operand : std::span(node.inputs).first(moved)) {
    const std::optional<Shape> own = of_operand(operand);
    if (!own) return std::nullopt;
    for (const Dim& bound : *own) {
      if (std::ranges::count(bounds, bound) == 0) bounds.push_back(bound);
    }
  }
  return bounds;
}

}  // namespace trueshape::targets
