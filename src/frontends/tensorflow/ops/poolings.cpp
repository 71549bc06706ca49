// Pooling, and normalising by a window of channels.
#include "core/ops/core.h"
#include "core/ops/nn/pool.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"
#include "frontends/tensorflow/ops/windows.h"

namespace trueshape::tensorflow {
namespace {

using Function = ops::Pool::Function;

// MaxPoolV2 takes as operands what the others take as attributes.
std::vector<int64_t> sizes_of(const OpCall& call) {
  return call.op() == "MaxPoolV2" ? constant_integers(call[1], "the window's sizes")
                                  : call.integers("ksize");
}

std::vector<int64_t> strides_of(const OpCall& call) {
  return call.op() == "MaxPoolV2" ? constant_integers(call[2], "the strides")
                                  : call.integers("strides");
}

int pooled_axes(const OpCall& call) { return call.op().find("3D") < call.op().size() ? 3 : 2; }

ops::Windows pool_windows(const OpCall& call) {
  const int axes = pooled_axes(call);
  ops::Windows windows =
      padded_windows(call, spatial_part(call, strides_of(call), axes, "the strides"));
  const std::vector<int64_t> sizes = spatial_part(call, sizes_of(call), axes, "the window's sizes");
  for (int axis = 0; axis < axes; ++axis) windows[axis].size = sizes[axis];
  return windows;
}

Function function_of(const OpCall& call) {
  return call.op().starts_with("Max") ? Function::kMax : Function::kAverage;
}

Value pool(const OpCall& call) {
  const DataFormat format(call);
  const Value x = format.to_core(with_rank(call[0], pooled_axes(call) + 2));
  return format.from_core(ops::pool(function_of(call), x, pool_windows(call)));
}

// The gradient op of max pooling takes the input and the output. That of average pooling takes the
// input's shape.
Value pool_gradient(const OpCall& call) {
  const DataFormat format(call);
  const Value dy = call[-1];
  const bool is_max = function_of(call) == Function::kMax;
  if (is_max) require_same_shape(call.graph(), call[1].shape(), dy.shape());
  const Value x = is_max
                      ? call[0]
                      : ops::full(call.graph(), dy.dtype(), shape_operand(call[0], "the shape"), 0);
  const ops::PoolGradient op({function_of(call), pool_windows(call)});
  return format.from_core(call.graph().add(op, {format.to_core(x), format.to_core(dy)}).output());
}

// MaxPool may also pool along the channels, if the windows tile them exactly.
Value max_pool(const OpCall& call) {
  const DataFormat format(call);
  const std::vector<int64_t> sizes = format.to_core(sizes_of(call));
  const int64_t depth = sizes.empty() ? 1 : sizes.back();
  if (depth <= 1 || sizes != Extents{1, 1, 1, depth} || strides_of(call) != sizes_of(call))
    return pool(call);
  const Value x = format.to_core(with_rank(call[0], 4));
  const Dim groups =
      call.graph().require_multiple(x.dim(3), depth, "{0} channels do not make windows of {1}");
  const Value grouped = ops::reshape(x, joined({part_of(x.shape(), 0, 3), {groups, depth}}));
  return format.from_core(ops::reduce(ops::Reduce::Function::kMax, grouped, {4}));
}

Values max_pool_with_positions(const OpCall& call) {
  Graph& graph = call.graph();
  const Value x = with_rank(call[0], 4);
  const ops::Windows windows = pool_windows(call);
  graph.require_at_least(product(x.shape()), 1, "the input must not be empty");
  Shape counted = x.shape();
  if (!call.flag("include_batch_in_index")) counted[0] = 1;
  const Value positions = ops::reshape(ops::iota(graph, product(counted), DType::kInt64), counted);
  const Value beyond = ops::size_scalar(graph, product(counted), DType::kInt64);
  const Value pooled = ops::pool(Function::kMax, x, windows);
  const Value is_largest =
      ops::equal(unfold(x, windows, lowest_like(x)), ops::expand_dims(pooled, 3));
  // The first of equal elements is the one with the lowest position.
  const Value candidates = ops::select(is_largest, unfold(positions, windows, beyond), beyond);
  const Value first = ops::reduce(ops::Reduce::Function::kMin, candidates, {3});
  return {pooled, ops::cast(first, call.dtype("Targmax", DType::kInt64))};
}

Value normalize_local_response(const OpCall& call) {
  const Value x = with_rank(call[0], 4);
  int64_t radius = call.integer("depth_radius", 5);
  if (radius < 0) fail(Code::kInvalidOp, "the radius cannot be {}", radius);
  if (x.dim(3).is_constant()) radius = std::min(radius, x.dim(3).value());
  const Dim width = Dim(radius) * 2 + 1;
  // Each pixel's channels become one row of an image, along which a window of squares is averaged.
  const Value rows = ops::reshape(ops::square(x), {product(part_of(x.shape(), 0, 3)), x.dim(3), 1});
  const Value padded = ops::pad(rows, {0, radius, 0}, {0, radius, 0});
  const Value means =
      ops::reshape(ops::pool(Function::kAverage, padded, {{.size = width.value()}}), x.shape());
  const Value energy =
      means * (call.real("alpha", 1) * static_cast<double>(width.value())) + call.real("bias", 1);
  return x * ops::pow(energy, ops::scalar_like(x, -call.real("beta", 0.5)));
}

}  // namespace

void add_pooling_ops(OpTable& table) {
  table.add("AvgPool AvgPool3D MaxPool3D", pool);
  table.add("MaxPool MaxPoolV2", max_pool);
  table.add("MaxPoolWithArgmax", max_pool_with_positions);
  table.add("AvgPoolGrad AvgPool3DGrad MaxPoolGrad MaxPool3DGrad", pool_gradient);
  table.add("LRN", normalize_local_response);
}

}  // namespace trueshape::tensorflow
