// Ops that join, split and pad tensors.
#include <algorithm>

#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

Value concatenate(const OpCall& call) {
  const bool axis_is_last = call.op() == "ConcatV2";
  const int64_t axis = constant_integer(call[axis_is_last ? -1 : 0], "the axis");
  Values parts = call.inputs();
  parts.erase(axis_is_last ? parts.end() - 1 : parts.begin());
  return ops::concat(std::move(parts), axis);
}

Value pack(const OpCall& call) {
  for (const Value part : call.inputs())
    require_same_shape(call.graph(), call[0].shape(), part.shape());
  return ops::stack(call.inputs(), call.integer("axis", 0));
}

Values unpack(const OpCall& call) {
  const int64_t axis = call.integer("axis", 0);
  const int64_t count = call.integer("num");
  call.graph().require_equal(call[0].dim(axis), count,
                             "an axis of size {0} cannot be unpacked into {1} tensors");
  if (count == 0) return {};
  Shape shape = call[0].shape();
  shape[call[0].resolve_axis(axis)] = count;
  Values parts = ops::split_evenly(ops::reshape(call[0], std::move(shape)), axis, count);
  for (Value& part : parts) part = ops::squeeze(part, {axis});
  return parts;
}

Values split_evenly(const OpCall& call) {
  const int64_t axis = constant_integer(scalar_operand(call[0], "the axis"), "the axis");
  return ops::split_evenly(call[1], axis, call.integer("num_split"));
}

Values split(const OpCall& call) {
  const int64_t axis = constant_integer(call[2], "the axis");
  Shape sizes = integers_operand(call[1], "the sizes");
  Graph& graph = call.graph();
  graph.require_equal(std::ssize(sizes), call.integer("num_split"),
                      "there are {0} sizes for {1} parts");
  if (std::ranges::count(sizes, Dim(-1)) > 1)
    fail(Code::kShapeMismatch, "only one of the sizes {} may be -1", sizes);
  Dim left_over = call[0].dim(axis);
  for (const Dim& size : sizes) {
    graph.require_at_least(size, sizes.size() > 1 ? -1 : 0, "a size cannot be {0}");
    left_over = left_over - max(size, 0);
  }
  for (Dim& size : sizes) size = if_negative(size, left_over, size);
  return ops::split(call[0], axis, sizes);
}

Value pad(const OpCall& call) {
  const auto [before, after] = margins_operand(call[1], call[0].rank(), "the paddings");
  const Value filler =
      call.input_count() > 2 ? scalar_operand(call[2], "the value to pad with") : Value();
  return ops::pad(call[0], before, after, filler);
}

Value mirror_pad(const OpCall& call) {
  const auto [before, after] = margins_operand(call[1], call[0].rank(), "the paddings");
  return ops::mirror_pad(call[0], before, after,
                         choice_of(call, "mode", {"REFLECT", "SYMMETRIC"}) == 1);
}

}  // namespace

void add_join_ops(OpTable& table) {
  table.add("Concat ConcatV2", concatenate);
  table.add("Pack", pack);
  table.add("Unpack", unpack);
  table.add("Split", split_evenly);
  table.add("SplitV", split);
  table.add("Pad PadV2", pad);
  table.add("MirrorPad", mirror_pad);
}

}  // namespace trueshape::tensorflow
