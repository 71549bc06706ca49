// Ops that move elements, and those that turn sizes into tensors.
#include <numeric>

#include "convert/emit/emitter.h"
#include "core/base/elements.h"
#include "core/ops/array/coordinates.h"
#include "core/ops/array/scatter.h"
#include "core/ops/core.h"
#include "core/ops/routine.h"

namespace trueshape::converting {
namespace {

template <class T>
TensorRef pass_on(Emitter& out, Node& node, const T&) {
  return out.tensor_ref(node.inputs[0]);
}

TensorRef reshape(Emitter& out, Node& node, const ops::Reshape&) {
  Value x = node.inputs[0];
  while (x.node().as<ops::Reshape>() && !x.is_constant()) x = x.node().inputs[0];
  return out.reshape(x, node.output().shape());
}

TensorRef transpose(Emitter& out, Node& node, const ops::Transpose& op) {
  return out.add("Transpose", {out.tensor_ref(node.inputs[0]), out.integers(op.order)});
}

TensorRef broadcast(Emitter& out, Node& node, const ops::Broadcast& op) {
  return out.add("BroadcastTo", {out.tensor_ref(node.inputs[0]), out.sizes(op.shape)});
}

TensorRef concat(Emitter& out, Node& node, const ops::Concat& op) {
  TensorRefs parts;
  for (const Value part : node.inputs) parts.push_back(out.tensor_ref(part));
  if (parts.size() == 1) return parts[0];
  parts.push_back(out.size(op.axis));
  return out.add("ConcatV2", parts, {{"N", std::ssize(node.inputs)}});
}

// Slices a region whose steps are all positive. An axis that is taken to its end needs no size.
TensorRef slice_forwards(Emitter& out, Value x, const ops::Region& region) {
  if (region.size == x.shape()) return out.tensor_ref(x);
  const bool is_strided = std::ranges::count(region.step, 1) < x.rank();
  Shape limits;
  int64_t open_ends = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim end = region.begin[axis] + region.size[axis] * region.step[axis];
    const bool is_open = end == x.dim(axis);
    open_ends |= int64_t{is_open} << axis;
    limits.push_back(is_open ? -1 : is_strided ? end : region.size[axis]);
  }
  const TensorRefs in = {out.tensor_ref(x), out.sizes(region.begin), out.sizes(limits)};
  if (!is_strided) return out.add("Slice", in, {{"Index", DType::kInt32}});
  return out.add("StridedSlice", {in[0], in[1], in[2], out.integers(region.step)},
                 {{"Index", DType::kInt32}, {"end_mask", open_ends}});
}

TensorRef slice(Emitter& out, Node& node, const ops::Slice& op) {
  ops::Region region = op.region;
  ops::Axes reversed;
  for (int axis = 0; axis < std::ssize(region.step); ++axis) {
    int64_t& step = region.step[axis];
    if (step > 0) continue;
    region.begin[axis] = max(region.begin[axis] + (region.size[axis] - 1) * step, 0);
    step = -step;
    reversed.push_back(axis);
  }
  const TensorRef part = slice_forwards(out, node.inputs[0], region);
  return reversed.empty() ? part : out.add("ReverseV2", {part, out.integers(reversed)});
}

TensorRef pad(Emitter& out, Node& node, const ops::Pad& op) {
  const Value filler = node.inputs[1];
  const bool is_zero =
      filler.is_constant() && is_plain(filler.dtype()) && load<double>(filler.constant()) == 0;
  return padded(out, out.tensor_ref(node.inputs[0]), op.before, op.after,
                is_zero ? std::nullopt : std::optional(out.tensor_ref(filler)));
}

TensorRef gather(Emitter& out, Node& node, const ops::Gather& op) {
  const TensorRef table = out.tensor_ref(node.inputs[0]);
  TensorRef indices = out.tensor_ref(node.inputs[1]);
  if (indices.dtype != DType::kInt64) indices = out.cast(indices, DType::kInt32);
  return gathered(out, table, indices, op.axis, op.batch_rank);
}

TensorRef scatter(Emitter& out, Node& node, const ops::Scatter& op) {
  // In the order of ops::Scatter::Function. TensorFlow has no op that multiplies.
  constexpr std::string_view kOps[] = {"TensorScatterUpdate", "ScatterNd", "", "TensorScatterMin",
                                       "TensorScatterMax"};
  const std::string_view name = kOps[static_cast<size_t>(op.function)];
  if (name.empty() || op.batch_rank != 0) fail_to_emit(op.name());
  // TensorFlow scatters along the first axis, which therefore changes places with ours.
  Shape shape = node.output().shape();
  std::vector<int64_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[0], order[op.axis]);
  const auto swapped = [&](const TensorRef& x) {
    return op.axis == 0 ? x : out.add("Transpose", {x, out.integers(order)});
  };
  Shape rows = shape;
  rows[op.axis] = product(node.inputs[1].shape());
  const TensorRef table = swapped(out.tensor_ref(node.inputs[0]));
  const TensorRef places = out.cast(out.reshape(node.inputs[1], {rows[op.axis], 1}), DType::kInt32);
  const TensorRef updates = swapped(out.reshape(node.inputs[2], rows));
  const Attributes types = {{"T", table.dtype}, {"Tindices", DType::kInt32}};
  if (name != "ScatterNd") return swapped(out.add(name, {table, places, updates}, types));
  // TensorFlow.js has no TensorScatterAdd.
  std::swap(shape[0], shape[op.axis]);
  const TensorRef sums = out.add(name, {places, updates, out.sizes(shape)}, types, table.dtype);
  return swapped(out.add("AddV2", {table, sums}));
}

TensorRef flat_index(Emitter& out, Node& node, const ops::FlatIndex& op) {
  Shape strides;
  for (size_t axis = 1; axis <= op.sizes.size(); ++axis)
    strides.push_back(product(std::span(op.sizes).subspan(axis)));
  const TensorRef steps = out.add("Mul", {out.cast(out.tensor_ref(node.inputs[0]), DType::kInt64),
                                          out.cast(out.sizes(strides), DType::kInt64)});
  return out.add("Sum", {steps, out.size(-1)});
}

TensorRef where(Emitter& out, Node& node, const ops::Where&) {
  return out.add("Where", {out.tensor_ref(node.inputs[0])}, {}, DType::kInt64);
}

TensorRef lookup(Emitter& out, Node& node, const ops::Lookup& op) {
  const TensorRef keys = out.cast(out.tensor_ref(node.inputs[0]), op.table->keys().dtype());
  const TensorRef fallback = out.tensor_ref(node.inputs[1]);
  return out.add_untyped("LookupTableFindV2", {out.table(*op.table), keys, fallback},
                         {{"Tin", keys.dtype}, {"Tout", fallback.dtype}}, fallback.dtype);
}

// Routines have no TensorFlow equivalent. CheckIndices only validates, so it can be dropped.
TensorRef routine(Emitter& out, Node& node, const ops::Routine& op) {
  if (op.name() != "CheckIndices") fail_to_emit(op.name());
  return out.tensor_ref(node.inputs[0]);
}

TensorRef sizes(Emitter& out, Node&, const ops::Sizes& op) {
  return out.cast(out.sizes(op.sizes), op.dtype);
}

TensorRef iota(Emitter& out, Node&, const ops::Iota& op) {
  const TensorRefs limits = {out.size(0), out.size(op.length), out.size(1)};
  return out.cast(out.add_untyped("Range", limits, {{"Tidx", DType::kInt32}}, DType::kInt32),
                  op.dtype);
}

}  // namespace

TensorRef padded(Emitter& out, const TensorRef& x, const Shape& before, const Shape& after,
                 const std::optional<TensorRef>& filler) {
  Shape pairs;
  for (size_t axis = 0; axis < before.size(); ++axis)
    pairs.insert(pairs.end(), {before[axis], after[axis]});
  const Extents layout = {std::ssize(before), 2};
  const std::optional<Extents> known = static_extents(pairs);
  const TensorRef amounts = known ? out.constant(make_integers(DType::kInt32, layout, *known))
                                  : out.add("Reshape", {out.sizes(pairs), out.integers(layout)});
  return filler ? out.add("PadV2", {x, amounts, *filler}) : out.add("Pad", {x, amounts});
}

TensorRef gathered(Emitter& out, const TensorRef& table, const TensorRef& indices, int axis,
                   int batch_rank) {
  return out.add_untyped("GatherV2", {table, indices, out.size(axis)},
                         {{"Tparams", table.dtype},
                          {"Tindices", indices.dtype},
                          {"Taxis", DType::kInt32},
                          {"batch_dims", batch_rank}},
                         table.dtype);
}

void add_movement_rules(Rules& rules) {
  rules.add(broadcast);
  rules.add(concat);
  rules.add(flat_index);
  rules.add(gather);
  rules.add(iota);
  rules.add(lookup);
  rules.add(pad);
  rules.add(pass_on<ops::ReadSizes>);
  rules.add(pass_on<ops::StopGradient>);
  rules.add(reshape);
  rules.add(routine);
  rules.add(scatter);
  rules.add(sizes);
  rules.add(slice);
  rules.add(transpose);
  rules.add(where);
}

}  // namespace trueshape::converting
