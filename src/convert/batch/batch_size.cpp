#include "convert/batch/batch_size.h"

#include <algorithm>

#include "core/base/elements.h"
#include "core/ir/builtin_ops.h"
#include "core/ir/rewrite.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/movement.h"
#include "core/ops/array/slice.h"
#include "core/ops/control/control.h"
#include "core/ops/math/matmul.h"
#include "core/ops/math/reduce.h"
#include "core/ops/math/unary.h"

namespace trueshape::converting {
namespace {

// The value assumed for free sizes other than the batch. A deep network can halve it many times.
constexpr int64_t kOtherSize = 192;

}  // namespace

BatchSize::BatchSize(const Program& program, std::span<const InputAxis> axes, int64_t old_size)
    : program_(program),
      symbol_(program.inputs()[axes.front().input].value.dim(axes.front().axis)),
      old_size_(old_size) {
  for (const Input& input : program.inputs()) {
    for (const Dim& size : input.value.type().shape.value_or(Shape()))
      size.collect_symbols(input_symbols_);
  }
  for_each_node(program.graph().main(), [&](Node& node) {
    if (node.as<ops::While>()) follow_into_loop(node);
    const auto* demand = node.as<Require>();
    if (demand && demand->condition.symbols() == std::vector{*symbol_.as_symbol()})
      own_demands_.push_back(demand->condition);
    for (const Value value : node.outputs()) {
      for (int axis = 0; !value.is_opaque() && axis < value.rank(); ++axis) {
        if (value.dim(axis) == symbol_ || !is_factor_of(value.dim(axis))) continue;
        if (const int64_t runs = derive_runs(node, value, axis); runs > 1)
          runs_[{value.id(), axis}] = runs;
      }
    }
  });
}

void BatchSize::follow_into_loop(Node& loop) {
  for (int i = 0; i < loop.output_count(); ++i) {
    const Value first = loop.inputs[i];
    const Value next = loop.blocks[1].results[i];
    if (first.is_opaque() || next.is_opaque() || next.rank() != first.rank()) continue;
    for (int axis = 0; axis < first.rank(); ++axis) {
      if (!is_in(first.dim(axis)) || next.dim(axis) != at_old_size(first.dim(axis))) continue;
      for (const Value variable : {loop.blocks[0].parameters[i], loop.output(i)}) {
        const std::optional<SymbolId> symbol = variable.dim(axis).as_symbol();
        if (!symbol || std::ranges::count(input_symbols_, *symbol) > 0) continue;
        stand_ins_.emplace(*symbol, first.dim(axis));
        input_symbols_.push_back(*symbol);
      }
    }
  }
}

int64_t BatchSize::evaluate(const Dim& size, int64_t batch) const {
  Extents sizes(program_.graph().symbols().count(), kOtherSize);
  sizes[*symbol_.as_symbol()] = batch;
  for (const auto& [symbol, first] : stand_ins_) sizes[symbol] = first.evaluate(sizes);
  return size.evaluate(sizes);
}

bool BatchSize::is_in(const Dim& size) const {
  std::vector<SymbolId> symbols;
  size.collect_symbols(symbols);
  return std::ranges::any_of(
      symbols, [&](SymbolId id) { return id == symbol_.as_symbol() || stand_ins_.contains(id); });
}

bool BatchSize::is_in(Value value) const {
  return !value.is_opaque() &&
         std::ranges::any_of(value.shape(), [&](const Dim& size) { return is_in(size); });
}

bool BatchSize::is_factor_of(const Dim& size) const {
  if (!is_in(size)) return false;
  const int64_t each = evaluate(size, 1);
  return each > 0 && evaluate(size, 2) == 2 * each &&
         evaluate(size, old_size_ + 2) == (old_size_ + 2) * each;
}

int64_t BatchSize::runs_along(Value value, int axis) const {
  const auto found = runs_.find({value.id(), axis});
  return found == runs_.end() ? 1 : found->second;
}

int64_t BatchSize::derive_runs(const Node& node, Value value, int axis) const {
  if (const auto* transpose = node.as<ops::Transpose>())
    return runs_along(node.inputs[0], static_cast<int>(transpose->order[axis]));
  if (const auto* concat = node.as<ops::Concat>(); concat && concat->axis == axis) {
    int64_t runs = 0;
    for (const Value part : node.inputs) runs += runs_along(part, axis);
    return runs;
  }
  const auto count_before = [&](Value x, int end) {
    return at_old_size(product(std::span(x.shape()).first(end)));
  };
  for (const Value input : node.inputs) {
    for (int own = 0; own < input.rank(); ++own) {
      if (input.dim(own) == value.dim(axis) && !node.as<ops::Reshape>())
        return runs_along(input, own);
      if (node.as<ops::Reshape>() && is_factor_of(input.dim(own)))
        return count_before(input, own) * runs_along(input, own) /
               std::max<int64_t>(count_before(value, axis), 1);
    }
  }
  return 1;
}

std::optional<BatchLayout> BatchSize::place_in(Value value) const {
  if (value.is_opaque()) return std::nullopt;
  const Shape& shape = value.shape();
  const auto has_batch = [&](const Dim& size) { return is_in(size); };
  const auto found = std::ranges::find_if(shape, has_batch);
  if (std::ranges::count_if(shape, has_batch) != 1 || !is_factor_of(*found)) return std::nullopt;
  const int64_t each = evaluate(*found, 1);
  const auto axis = static_cast<int>(found - shape.begin());
  const int64_t outer = runs_along(value, axis);
  if (each % outer != 0) return std::nullopt;
  return BatchLayout{axis, outer, each / outer};
}

bool BatchSize::is_limited_by(const Node& node) const {
  const auto* demand = node.as<Require>();
  if (!demand) return false;
  const auto& [left, relation, right] = demand->condition;
  const auto is_of_input = [&](SymbolId id) { return std::ranges::count(input_symbols_, id) > 0; };
  // A demand that also depends on the data is tested when the plan runs.
  if (!(is_in(left) || is_in(right)) ||
      !std::ranges::all_of(demand->condition.symbols(), is_of_input))
    return false;
  const auto at = [&](int64_t batch) {
    return Condition{evaluate(left, batch), relation, evaluate(right, batch)};
  };
  const Condition old = at(old_size_);
  return std::ranges::any_of(Extents{1, 2, 3, old_size_ + 1, (4 * old_size_) + 3, 4099},
                             [&](int64_t batch) {
                               const Condition other = at(batch);
                               if (other.holds({}) != old.holds({})) return true;
                               // The assumed sizes may fail the demand at every batch size, so test
                               // whether its two sides grow in proportion.
                               return relation == Condition::Relation::kEqual && !old.holds({}) &&
                                      other.left * old.right != other.right * old.left;
                             });
}

int64_t BatchSize::count_parts_behind(const Node& node) const {
  const auto* concat = node.as<ops::Concat>();
  int64_t count = 0;
  for (int axis = 0; concat && axis < node.inputs[0].rank(); ++axis) {
    if (axis == concat->axis ||
        std::ranges::none_of(node.inputs, [&](Value part) { return is_in(part.dim(axis)); }))
      continue;
    count += std::ranges::count_if(node.inputs,
                                   [&](Value part) { return part.dim(axis).is_constant(); });
  }
  return count;
}

bool BatchSize::is_cut_short_by(const Node& node) const {
  const auto cuts_short = [&](const Dim& whole, const Dim& taken) {
    const int64_t larger = (2 * old_size_) + 1;
    return is_in(whole) && at_old_size(taken) == at_old_size(whole) &&
           evaluate(taken, larger) == at_old_size(taken) &&
           evaluate(whole, larger) > at_old_size(whole);
  };
  if (const auto* gather = node.as<ops::Gather>()) {
    return node.inputs[1].is_constant() &&
           cuts_short(node.inputs[0].dim(gather->axis), product(node.inputs[1].shape()));
  }
  const auto* slice = node.as<ops::Slice>();
  for (int axis = 0; slice && axis < node.inputs[0].rank(); ++axis) {
    if (cuts_short(node.inputs[0].dim(axis), slice->region.size[axis])) return true;
  }
  return false;
}

int64_t BatchSize::count_summed_in(Value value) const {
  while (value.node().as<ops::Reshape>() ||
         (value.node().as<ops::Unary>() && value.node().op->name() == "Neg"))
    value = value.node().inputs[0];
  const Node& node = value.node();
  Dim terms = 1;
  if (const auto* sum = node.as<ops::Reduce>();
      sum && sum->function == ops::Reduce::Function::kSum) {
    for (const int64_t axis : sum->axes) terms = terms * node.inputs[0].dim(axis);
  } else if (const auto* matmul = node.as<ops::MatMul>()) {
    terms = node.inputs[0].dim(matmul->transpose_a ? -2 : -1);
  }
  return is_factor_of(terms) ? at_old_size(terms) : 0;
}

bool BatchSize::admits(int64_t size) const {
  const Extents sizes(program_.graph().symbols().count(), size);
  return std::ranges::all_of(own_demands_,
                             [&](const Condition& each) { return each.holds(sizes); });
}

Tensor pick_samples(const Tensor& tensor, const BatchLayout& place,
                    std::span<const int64_t> samples) {
  Extents extents = tensor.extents();
  const int64_t count = extents[place.axis] / (place.outer * place.inner);
  int64_t runs = place.outer;
  for (int axis = 0; axis < place.axis; ++axis) runs *= extents[axis];
  extents[place.axis] = place.outer * std::ssize(samples) * place.inner;
  Tensor picked(tensor.dtype(), extents);
  if (picked.size() == 0) return picked;
  const int64_t length = tensor.size() / (runs * count);
  int64_t filled = 0;
  for (int64_t run = 0; run < runs; ++run) {
    for (const int64_t sample : samples) {
      copy_elements(tensor, ((run * count) + sample) * length, picked, filled, length);
      filled += length;
    }
  }
  return picked;
}

}  // namespace trueshape::converting
