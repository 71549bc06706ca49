// Variables of TensorFlow 1 and 2. A reference variable is read wherever it is used, and a resource
// variable is read by an explicit node.
#include "core/ops/core.h"
#include "frontends/tensorflow/node_call.h"

namespace trueshape::tensorflow {
namespace {

Value read(const NodeCall& call) { return call.lowering.read(call.handle(0)); }

// Ops on reference variables output the reference. Ops on resources have no output, so the result
// is unused for them.
Operands write(const NodeCall& call, Value value) {
  call.lowering.write(call.handle(0), value);
  return {call.handle(0)};
}

Operands assign(const NodeCall& call) {
  const Value value = call.tensor(1);
  const Shape shape = read(call).shape();
  const auto may_match = [](const Dim& a, const Dim& b) { return a == b || !b.is_constant(); };
  const bool may_reshape = !call.attributes.flag("validate_shape", call.node.op == "Assign");
  if (may_reshape && !std::ranges::equal(shape, value.shape(), may_match)) {
    fail(Code::kUnsupportedOp, "it changes the shape of a variable from {} to {}", shape,
         value.shape());
  }
  return write(call, value);
}

Operands declare(const NodeCall& call) {
  call.lowering.declare({&call.node});
  return {Handle{&call.node}};
}

template <ops::Binary::Function kFunction>
Operands adjust(const NodeCall& call) {
  const Value old = read(call);
  require_same_shape(call.graph(), old.shape(), call.tensor(1).shape());
  return write(call, ops::binary(kFunction, old, call.tensor(1)));
}

// "ResourceScatterAdd" and "ScatterNdAdd" are both a "TensorScatterAdd" that is written back.
Operands scatter(const NodeCall& call) {
  const std::string_view op = call.node.op;
  const std::string_view change = op.substr(op.size() - (op.ends_with("Update") ? 6 : 3));
  const Value old = read(call);
  Value indices = call.tensor(1);
  Value updates = call.tensor(2);
  if (op.find("Nd") == std::string_view::npos) {
    require_min_rank(old, 1, "the variable");
    Shape shape = indices.shape();
    shape.insert(shape.end(), old.shape().begin() + 1, old.shape().end());
    if (updates.rank() == 0) updates = ops::broadcast_to(updates, shape);
    indices = ops::expand_dims(indices, -1);
  }
  return write(call, expand_op(call.graph(), fmt::format("TensorScatter{}", change),
                               {old, indices, updates})[0]);
}

Operands assign_slice(const NodeCall& call) {
  const Values inputs = {read(call), call.tensor(1), call.tensor(2), call.tensor(3),
                         call.tensor(4)};
  return write(
      call, expand_op(call.graph(), "TensorStridedSliceUpdate", inputs, call.node.attributes)[0]);
}

Operands gather(const NodeCall& call) {
  const int64_t batch_rank = call.attributes.integer("batch_dims", 0);
  const int axis = batch_rank == 0
                       ? 0
                       : resolve_axis(batch_rank, call.tensor(1).rank() + (batch_rank > 0 ? 1 : 0));
  return {ops::gather(read(call), call.tensor(1), axis, axis)};
}

// A tf.random.Generator's variable is a 128-bit counter, the low half first, and a key. The op
// returns the old state, and moves the counter past the numbers that are about to be drawn.
Operands advance_generator(const NodeCall& call) {
  constexpr double kCountsPerNumber = 256;
  const Value old = read(call);
  require_same_shape(call.graph(), old.shape(), {3});
  const Values parts = ops::split_evenly(ops::cast(old, DType::kUInt64), 0, 3);
  const Value low = parts[0] + ops::reshape(call.tensor(2), {}) * kCountsPerNumber;
  const Value high = parts[1] + ops::cast(ops::less(low, parts[0]), DType::kUInt64);
  write(call, ops::cast(ops::concat({low, high, parts[2]}, 0), old.dtype()));
  return {old};
}

}  // namespace

void add_variable_nodes(NodeTable& table) {
  table.add("Variable VariableV2 VarHandleOp", declare);
  table.add("ReadVariableOp", [](const NodeCall& call) { return Operands{read(call)}; });
  table.add("Assign AssignVariableOp", assign);
  table.add("AssignAdd AssignAddVariableOp", adjust<ops::Binary::Function::kAdd>);
  table.add("AssignSub AssignSubVariableOp", adjust<ops::Binary::Function::kSub>);
  table.add(
      "ScatterUpdate ScatterAdd ScatterSub ScatterMin ScatterMax "
      "ScatterNdUpdate ScatterNdAdd ScatterNdSub ScatterNdMin ScatterNdMax "
      "ResourceScatterUpdate ResourceScatterAdd ResourceScatterSub ResourceScatterMin "
      "ResourceScatterMax ResourceScatterNdUpdate ResourceScatterNdAdd ResourceScatterNdSub "
      "ResourceScatterNdMin ResourceScatterNdMax",
      scatter);
  table.add("StridedSliceAssign ResourceStridedSliceAssign", assign_slice);
  table.add("ResourceGather", gather);
  table.add("ResourceGatherNd", [](const NodeCall& call) {
    return Operands{expand_op(call.graph(), "GatherNd", {read(call), call.tensor(1)})[0]};
  });
  table.add("VariableShape", [](const NodeCall& call) {
    return Operands{ops::sizes(call.graph(), read(call).shape(),
                               call.attributes.dtype("out_type", DType::kInt32))};
  });
  table.add("IsVariableInitialized VarIsInitializedOp", [](const NodeCall& call) {
    return Operands{ops::scalar(call.graph(), DType::kBool, 1)};
  });
  table.add("RngReadAndSkip", advance_generator);
  table.add("DisableCopyOnRead", [](const NodeCall&) { return Operands(); });
}

}  // namespace trueshape::tensorflow
