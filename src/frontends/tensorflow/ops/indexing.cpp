// Ops that read or write the elements that a tensor of indices names.
#include <utility>

#include "core/ops/array/coordinates.h"
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

using Combine = ops::Scatter::Function;

constexpr std::pair<std::string_view, Combine> kScatters[] = {
    {"TensorScatterUpdate", Combine::kReplace},
    {"TensorScatterAdd ScatterNdNonAliasingAdd", Combine::kAdd},
    {"TensorScatterMin", Combine::kMin},
    {"TensorScatterMax", Combine::kMax},
};

void require_checked_indices(const OpCall& call) {
  if (call.text("bad_indices_policy", "") != "IGNORE") return;
  fail(Code::kUnsupportedOp, "ignoring indices that are out of range is not supported");
}

Value gather(const OpCall& call) {
  require_min_rank(call[0], 1, "the table");
  int64_t batch_rank = call.integer("batch_dims", 0);
  if (batch_rank < 0) batch_rank += call[1].rank();
  int64_t axis = call.input_count() > 2
                     ? constant_integer(scalar_operand(call[2], "the axis"), "the axis")
                     : 0;
  // TensorFlow treats an axis of 0 as not set.
  if (axis == 0) axis = batch_rank;
  return ops::gather(call[0], call[1], axis,
                     static_cast<int>(std::clamp<int64_t>(batch_rank, -1, call[0].rank())));
}

Value gather_nd(const OpCall& call) {
  require_checked_indices(call);
  require_min_rank(call[0], 1, "the table");
  require_min_rank(call[1], 1, "the indices");
  const Dim picks = product(part_of(call[1].shape(), 0, call[1].rank() - 1));
  call.graph().require_at_least(product(call[0].shape()), min(picks, 1),
                                "an empty table has nothing to pick");
  return ops::gather_nd(call[0], call[1]);
}

Value scatter(Combine combine, const OpCall& call, Value table, Value indices, Value updates) {
  require_checked_indices(call);
  require_min_rank(table, 1, "the result");
  require_min_rank(updates, 1, "the updates");
  call.graph().require_at_least(product(table.shape()), min(product(indices.shape()), 1),
                                "an empty tensor has no place to update");
  // A vector of indices is read as one coordinate each.
  if (indices.rank() == 1) indices = ops::expand_dims(indices, 1);
  return ops::scatter_nd(combine, table, indices, updates);
}

Value scatter_into_zeros(const OpCall& call) {
  const Value zeros = ops::broadcast_to(ops::zero(call.graph(), call[1].dtype()),
                                        shape_operand(call[2], "the shape"));
  return scatter(Combine::kAdd, call, zeros, call[0], call[1]);
}

// Updates whole rows, whose indices wrap around. Despite the ops' names, the input does not change.
Value update_rows(const OpCall& call) {
  require_rank(call[1], 1, "the indices");
  const Value count = ops::size_scalar(call.graph(), call[0].dim(0), call[1].dtype());
  const Value rows = ops::binary(ops::Binary::Function::kFloorMod, call[1], count);
  return ops::scatter(call.op() == "InplaceUpdate" ? Combine::kReplace : Combine::kAdd, call[0],
                      rows, call.op() == "InplaceSub" ? -call[2] : call[2]);
}

Value unravel_index(const OpCall& call) {
  if (call[0].rank() != 0) require_rank(call[0], 1, "the indices");
  const Shape shape = shape_operand(call[1], "the shape");
  call.graph().require_at_least(min(product(shape), product(call[0].shape())), 1,
                                "neither the indices nor the shape may be empty");
  const Value positions =
      ops::cast(ops::flat_index(ops::expand_dims(call[0], -1), {product(shape)}), call[0].dtype());
  return ops::move_axis(ops::unravel(positions, shape), -1, 0);
}

// `data` with its leading axes, which `indices` must match, merged into one.
Value rows_of(Value data, Value indices) {
  require_min_rank(data, indices.rank(), "the data");
  require_same_shape(data.graph(), part_of(data.shape(), 0, indices.rank()), indices.shape());
  return ops::reshape(data,
                      joined({{product(indices.shape())}, part_of(data.shape(), indices.rank())}));
}

Values partition(const OpCall& call) {
  constexpr int64_t kMostParts = 1 << 16;
  const int64_t count = call.integer("num_partitions");
  if (count < 1 || count > kMostParts) fail(Code::kInvalidOp, "cannot split into {} parts", count);
  const Value rows = rows_of(call[0], call[1]);
  const Value part_of_row = ops::flat_index(ops::reshape(call[1], {rows.dim(0), 1}), {count});
  Values parts;
  for (int64_t part = 0; part < count; ++part) {
    parts.push_back(
        ops::gather_nd(rows, ops::where(ops::equal(part_of_row, static_cast<double>(part)))));
  }
  return parts;
}

// The first half of the operands are indices, and the second half the rows that go there.
Value stitch(const OpCall& call) {
  const int count = call.input_count() / 2;
  Values indices;
  Values rows;
  for (int i = 0; i < count; ++i) {
    rows.push_back(rows_of(call[count + i], call[i]));
    indices.push_back(ops::reshape(call[i], {rows.back().dim(0)}));
  }
  const Value places = ops::concat(std::move(indices), 0);
  const Value updates = ops::concat(std::move(rows), 0);
  const Value last = ops::maximum(ops::reduce(ops::Reduce::Function::kMax, places, {0}), -1);
  const Shape shape = joined({ops::read_sizes(last + 1), part_of(updates.shape(), 1)});
  const Value zeros = ops::broadcast_to(ops::zero(call.graph(), updates.dtype()), shape);
  return ops::scatter(Combine::kReplace, zeros, places, updates);
}

}  // namespace

void add_indexing_ops(OpTable& table) {
  table.add("Gather GatherV2", gather);
  table.add("GatherNd", gather_nd);
  table.add("ScatterNd", scatter_into_zeros);
  for (const auto& op : kScatters) {
    table.add(op.first, [&op](const OpCall& call) {
      return scatter(op.second, call, call[0], call[1], call[2]);
    });
  }
  table.add("TensorScatterSub", [](const OpCall& call) {
    return scatter(Combine::kAdd, call, call[0], call[1], -call[2]);
  });
  table.add("InplaceUpdate InplaceAdd InplaceSub", update_rows);
  table.add("UnravelIndex", unravel_index);
  table.add("DynamicPartition", partition);
  table.add("DynamicStitch ParallelDynamicStitch", stitch);
}

}  // namespace trueshape::tensorflow
