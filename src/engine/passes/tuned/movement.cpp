#include "core/ops/array/movement.h"

#include "core/ops/array/slice.h"
#include "engine/cpu/elementwise.h"
#include "engine/passes/tuned/single_ops.h"

namespace trueshape::passes {
namespace {

using cpu::Strided;
using cpu::Workspace;

Strided dense(const Tensor& tensor) {
  return Strided::broadcast(tensor.data<float>(), tensor.extents(), tensor.rank());
}

void gather(Evaluation& call, Workspace& workspace, const Strided& input) {
  gather_strided(workspace, call.output().extents(), input, floats_out(call));
}

void run(const ops::Transpose& transpose, Evaluation& call, Workspace& workspace) {
  const Strided input = dense(call.input());
  Strided turned = input;
  for (size_t axis = 0; axis < transpose.order.size(); ++axis) {
    turned.strides[axis] = input.strides[transpose.order[axis]];
  }
  gather(call, workspace, turned);
}

void run(const ops::Slice& slice, Evaluation& call, Workspace& workspace) {
  Strided part = dense(call.input());
  for (int axis = 0; axis < call.input().rank(); ++axis) {
    part.data += call.resolve(slice.region.begin[axis]) * part.strides[axis];
    part.strides[axis] *= slice.region.step[axis];
  }
  gather(call, workspace, part);
}

void run(const ops::Broadcast& /*broadcast*/, Evaluation& call, Workspace& workspace) {
  if (call.input().size() == 1) {
    fill(workspace, floats_in(call), call.output().size(), floats_out(call));
    return;
  }
  gather(call, workspace,
         Strided::broadcast(floats_in(call), call.input().extents(), call.output().rank()));
}

void run(const ops::Concat& concat, Evaluation& call, Workspace& workspace) {
  const cpu::Strides strides = dense(call.output()).strides;
  float* place = floats_out(call);
  for (int i = 0; i < call.input_count(); ++i) {
    const Tensor& part = call.input(i);
    scatter_strided(workspace, part.extents(), part.data<float>(), place, strides);
    place += part.extent(concat.axis) * strides[concat.axis];
  }
}

void run(const ops::Pad& pad, Evaluation& call, Workspace& workspace) {
  const cpu::Strides strides = dense(call.output()).strides;
  float* place = floats_out(call);
  fill(workspace, floats_in(call, 1), call.output().size(), place);
  for (int axis = 0; axis < call.input().rank(); ++axis)
    place += call.resolve(pad.before[axis]) * strides[axis];
  scatter_strided(workspace, call.input().extents(), floats_in(call), place, strides);
}

template <class T, class... Others>
std::optional<TunedOp> tune_one_of(const Node& node) {
  if (const T* op = node.as<T>()) {
    return TunedOp(op->name(), [op = *op](Evaluation& call, Workspace& workspace) {
      run(op, call, workspace);
    });
  }
  if constexpr (sizeof...(Others) > 0) return tune_one_of<Others...>(node);
  return std::nullopt;
}

}  // namespace

std::optional<TunedOp> tune_movement(const Node& node) {
  const Type& type = node.output_info[0].type;
  if (!is_plain(type.dtype) || size_of(type.dtype) != sizeof(float) ||
      type.shape->size() > cpu::kMaxRank) {
    return std::nullopt;
  }
  return tune_one_of<ops::Transpose, ops::Slice, ops::Broadcast, ops::Concat, ops::Pad>(node);
}

}  // namespace trueshape::passes
