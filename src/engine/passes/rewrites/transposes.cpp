#include <algorithm>

#include "core/ops/core.h"
#include "core/ops/nn/normalize.h"
#include "engine/passes/matching.h"
#include "engine/passes/rewrites/rewrites.h"

namespace trueshape::passes {
namespace {

using ops::Axes;

template <class T>
std::vector<T> permuted(const std::vector<T>& items, const Axes& places) {
  std::vector<T> result;
  result.reserve(places.size());
  for (const int64_t place : places) result.push_back(items[place]);
  return result;
}

Axes inverse(const Axes& order) {
  Axes result(order.size());
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) result[order[axis]] = axis;
  return result;
}

// Maps axes of a transposed tensor to the axes that they were before the transpose, ascending.
Axes sources_of(const Axes& axes, const Axes& order) {
  Axes sources = permuted(order, axes);
  std::ranges::sort(sources);
  return sources;
}

bool is_transposed_by(Value value, const Axes& order) {
  const auto* transpose = made_by<ops::Transpose>(value);
  return transpose != nullptr && transpose->order == order;
}

bool is_free_to_undo(Value value, const Axes& order) {
  const auto long_axes =
      std::ranges::count_if(value.shape(), [](const Dim& size) { return size != 1; });
  return is_transposed_by(value, order) || value.is_constant() || long_axes <= 1;
}

// The value that gives `value` when it is transposed by `order`.
Value undo(Value value, const Axes& order) {
  if (is_transposed_by(value, order)) return value.node().inputs[0];
  if (value.rank() == 0) return value;
  Shape shape = value.shape();
  shape.insert(shape.begin(), order.size() - shape.size(), 1);
  return ops::transpose(ops::reshape(value, std::move(shape)), inverse(order));
}

template <class T>
std::shared_ptr<const Op> share(T op) {
  return std::make_shared<T>(std::move(op));
}

// Returns the op that has the same effect before the transpose as the node's op has after it, or
// null if there is none.
std::shared_ptr<const Op> op_before(const Node& node, const Axes& order) {
  if (is_elementwise(node) || node.as<ops::StopGradient>()) return node.op;
  if (const auto* concat = node.as<ops::Concat>()) return share(ops::Concat(order[concat->axis]));
  if (const auto* reduce = node.as<ops::Reduce>()) {
    return share(ops::Reduce(reduce->function, sources_of(reduce->axes, order)));
  }
  if (const auto* normalize = node.as<ops::Normalize>()) {
    return share(ops::Normalize(sources_of(normalize->axes, order), normalize->epsilon));
  }
  const Axes back = inverse(order);
  if (const auto* pad = node.as<ops::Pad>()) {
    return share(ops::Pad(permuted(pad->before, back), permuted(pad->after, back)));
  }
  if (const auto* slice = node.as<ops::Slice>()) {
    const auto& [begin, size, step] = slice->region;
    return share(ops::Slice({permuted(begin, back), permuted(size, back), permuted(step, back)}));
  }
  return nullptr;
}

}  // namespace

std::optional<Values> sink_transpose(Node& node) {
  const auto transposed = std::ranges::find_if(node.inputs, [](Value input) {
    return made_by<ops::Transpose>(input) && !input.is_constant();
  });
  if (transposed == node.inputs.end() || !is_replaceable(node)) return std::nullopt;
  const Axes& order = made_by<ops::Transpose>(*transposed)->order;
  if (const auto* outer = node.as<ops::Transpose>()) {
    return Values{ops::transpose(transposed->node().inputs[0], permuted(order, outer->order))};
  }
  if (node.output().rank() != std::ssize(order)) return std::nullopt;
  const std::shared_ptr<const Op> op = op_before(node, order);
  const auto is_free = [&](Value input) { return is_free_to_undo(input, order); };
  if (!op || !std::ranges::all_of(node.inputs, is_free)) return std::nullopt;

  Values inputs = node.inputs;
  for (Value& input : inputs) input = undo(input, order);
  Values outputs = node.graph->add(op, std::move(inputs)).outputs();
  for (Value& output : outputs) output = ops::transpose(output, order);
  return outputs;
}

}  // namespace trueshape::passes
