// Ops that trade spatial size for channels or for batch size.
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"
#include "frontends/tensorflow/ops/windows.h"

namespace trueshape::tensorflow {
namespace {

constexpr const char* kNoWholeBlocks = "a size of {0} does not make blocks of {1}";

int64_t block_size(const OpCall& call) {
  const int64_t size = call.integer("block_size");
  if (size < 2) fail(Code::kInvalidOp, "the size of a block cannot be {}", size);
  return size;
}

Value space_to_depth(const OpCall& call) {
  const DataFormat format(call);
  const Value x = format.to_core(with_rank(call[0], 4));
  const Dim block = block_size(call);
  const Dim height = call.graph().require_multiple(x.dim(1), block, kNoWholeBlocks);
  const Dim width = call.graph().require_multiple(x.dim(2), block, kNoWholeBlocks);
  const Value split = ops::reshape(x, {x.dim(0), height, block, width, block * x.dim(3)});
  return format.from_core(ops::reshape(ops::move_axis(split, 2, 3),
                                       {x.dim(0), height, width, block * block * x.dim(3)}));
}

Value depth_to_space(const OpCall& call) {
  const DataFormat format(call);
  const Value x = format.to_core(with_rank(call[0], 4));
  const Dim block = block_size(call);
  const Dim depth = call.graph().require_multiple(x.dim(3), block * block,
                                                  "{0} channels do not fill blocks of {1} pixels");
  const Value split = ops::reshape(x, {x.dim(0), x.dim(1), x.dim(2), block, block * depth});
  return format.from_core(ops::reshape(ops::move_axis(split, 3, 2),
                                       {x.dim(0), x.dim(1) * block, x.dim(2) * block, depth}));
}

// The ND ops take a block of any rank as an operand, and the others a square one as an attribute.
Shape block_of(const OpCall& call) {
  if (!call.op().ends_with("ND")) {
    require_rank(call[0], 4, "the input");
    return Shape(2, block_size(call));
  }
  Shape block = shape_operand(call[1], "the block");
  for (const Dim& size : block)
    call.graph().require_at_least(size, 1, "the size of a block cannot be {0}");
  require_min_rank(call[0], static_cast<int>(block.size()) + 1, "the input");
  return block;
}

// Margins for all axes of `x`, from those of the spatial axes in the op's last operand.
Margins spatial_margins(const OpCall& call, int axes) {
  const auto [before, after] = margins_operand(call[-1], axes, "the margins");
  const Shape rest(call[0].rank() - axes - 1);
  return {joined({{0}, before, rest}), joined({{0}, after, rest})};
}

Value space_to_batch(const OpCall& call) {
  const Shape block = block_of(call);
  const int axes = static_cast<int>(block.size());
  const auto [before, after] = spatial_margins(call, axes);
  const Value x = ops::pad(call[0], before, after);
  const Shape rest = part_of(x.shape(), axes + 1);
  // [batch, count, block, count, block, rest] becomes [block, block, batch, count, count, rest].
  Shape counts;
  Shape split = {x.dim(0)};
  ops::Axes order(2 * axes + 2);
  for (int i = 0; i < axes; ++i) {
    counts.push_back(call.graph().require_multiple(x.dim(i + 1), block[i], kNoWholeBlocks));
    split.insert(split.end(), {counts[i], block[i]});
    order[i] = 2 * i + 2;
    order[axes + 1 + i] = 2 * i + 1;
  }
  split.push_back(product(rest));
  order.back() = -1;
  return ops::reshape(ops::transpose(ops::reshape(x, split), order),
                      joined({{x.dim(0) * product(block)}, counts, rest}));
}

Value batch_to_space(const OpCall& call) {
  const Value x = call[0];
  const Shape block = block_of(call);
  const int axes = static_cast<int>(block.size());
  const auto [before, after] = spatial_margins(call, axes);
  const Dim batch = call.graph().require_multiple(x.dim(0), product(block),
                                                  "a batch of {0} does not fill blocks of {1}");
  const Shape rest = part_of(x.shape(), axes + 1);
  // [block, block, batch, count, count, rest] becomes [batch, count, block, count, block, rest].
  const Value split =
      ops::reshape(x, joined({block, {batch}, part_of(x.shape(), 1, axes + 1), {product(rest)}}));
  ops::Axes order = {axes};
  Shape shape = {batch};
  for (int i = 0; i < axes; ++i) {
    order.insert(order.end(), {axes + 1 + i, i});
    shape.push_back(x.dim(i + 1) * block[i]);
  }
  order.push_back(-1);
  shape = joined({shape, rest});
  const Value whole = ops::reshape(ops::transpose(split, order), shape);
  for (size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = shape[axis] - before[axis] - after[axis];
  return ops::slice(whole, ops::checked_region(whole, before, shape));
}

}  // namespace

void add_block_ops(OpTable& table) {
  table.add("SpaceToDepth", space_to_depth);
  table.add("DepthToSpace", depth_to_space);
  table.add("SpaceToBatch SpaceToBatchND", space_to_batch);
  table.add("BatchToSpace BatchToSpaceND", batch_to_space);
}

}  // namespace trueshape::tensorflow
