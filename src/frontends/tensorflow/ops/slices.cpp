// Ops that take, replace or reorder a regular part of a tensor.
#include <bit>

#include "core/ops/array/coordinates.h"
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

// Python's indexing, x[1:, ..., None, 0], as the operands and masks of StridedSlice spell it.
class Subscript {
 public:
  explicit Subscript(const OpCall& call) : x_(call[0]) {
    const Shape begins = integers_operand(call[1], "the beginnings");
    const Shape ends = integers_operand(call[2], "the ends");
    require_rank(call[3], 1, "the strides");
    const std::vector<int64_t> steps = constant_integers(call[3], "the strides");
    const int64_t count = std::ssize(steps);
    if (std::ssize(begins) != count || std::ssize(ends) != count || count >= 32) {
      fail(Code::kShapeMismatch, "cannot slice by {} beginnings, {} ends and {} strides",
           begins.size(), ends.size(), count);
    }
    const auto mask = [&](std::string_view name) {
      return static_cast<uint32_t>(call.integer(name, 0));
    };
    if (std::popcount(mask("ellipsis_mask")) > 1)
      fail(Code::kInvalidOp, "a slice may have only one ellipsis");
    const uint32_t used = (1U << count) - 1;
    const uint32_t ellipsis = mask("ellipsis_mask") & used;
    const uint32_t new_axes = mask("new_axis_mask") & used & ~ellipsis;
    const int64_t indexed = count - std::popcount(ellipsis | new_axes);
    if (indexed > x_.rank()) {
      fail(Code::kShapeMismatch, "{} has too few axes for {} indices", x_.shape(), indexed);
    }
    for (int i = 0; i < count; ++i) {
      const auto is_set = [i](uint32_t bits) { return (bits >> i & 1) != 0; };
      if (is_set(ellipsis)) {
        keep_whole(x_.rank() - indexed);
      } else if (is_set(new_axes)) {
        result_axes_.push_back(kNewAxis);
      } else if (is_set(mask("shrink_axis_mask"))) {
        pick(begins[i], steps[i]);
      } else {
        keep({is_set(mask("begin_mask")) ? std::nullopt : std::optional(begins[i]),
              is_set(mask("end_mask")) ? std::nullopt : std::optional(ends[i]), steps[i]});
      }
    }
    keep_whole(x_.rank() - std::ssize(ranges_));
  }

  ops::Region region() const {
    ops::Region region = ops::region_of(x_.shape(), ranges_);
    for (const auto& [axis, index] : picks_) {
      region.begin[axis] = index;
      region.size[axis] = 1;
    }
    return region;
  }

  // The shape of the region as the user sees it: without the picked axes, and with the new ones.
  Shape shape(const ops::Region& region) const {
    Shape shape;
    for (const int64_t axis : result_axes_)
      shape.push_back(axis == kNewAxis ? 1 : region.size[axis]);
    return shape;
  }

 private:
  static constexpr int64_t kNewAxis = -1;

  void keep(const ops::Range& range) {
    result_axes_.push_back(std::ssize(ranges_));
    ranges_.push_back(range);
  }

  void keep_whole(int64_t count) {
    for (int64_t i = 0; i < count; ++i) keep({});
  }

  void pick(const Dim& index, int64_t step) {
    if (step < 1) fail(Code::kInvalidOp, "a single index cannot have the stride {}", step);
    const Dim& length = x_.dim(std::ssize(ranges_));
    x_.graph().require_at_least(length, if_negative(index, -index, index + 1),
                                "an axis of size {0} is too short for an index that needs {1}");
    picks_.emplace_back(ranges_.size(), if_negative(index, index + length, index));
    ranges_.emplace_back();
  }

  Value x_;
  std::vector<ops::Range> ranges_;
  std::vector<std::pair<size_t, Dim>> picks_;
  ops::Axes result_axes_;
};

Value strided_slice(const OpCall& call) {
  const Subscript subscript(call);
  const ops::Region region = subscript.region();
  return ops::reshape(ops::slice(call[0], region), subscript.shape(region));
}

Value update_strided_slice(const OpCall& call) {
  const Subscript subscript(call);
  const ops::Region region = subscript.region();
  const Value update = ops::broadcast_to(call[4], subscript.shape(region));
  return ops::update_slice(call[0], region, ops::reshape(update, region.size));
}

Value strided_slice_gradient(const OpCall& call) {
  const Value dy = call[4];
  const Value zeros =
      ops::broadcast_to(ops::zero(call.graph(), dy.dtype()), shape_operand(call[0], "the shape"));
  const Subscript subscript(call.as(call.op(), {zeros, call[1], call[2], call[3]}));
  const ops::Region region = subscript.region();
  require_same_shape(call.graph(), dy.shape(), subscript.shape(region));
  return ops::update_slice(zeros, region, ops::reshape(dy, region.size));
}

Value slice(const OpCall& call) {
  const Value x = call[0];
  const Shape begin = shape_operand(call[1], "the beginning");
  Shape size = integers_operand(call[2], "the size");
  for (size_t axis = 0; axis < std::min({size.size(), begin.size(), x.shape().size()}); ++axis) {
    call.graph().require_at_least(size[axis], -1, "a slice cannot have {0} elements");
    size[axis] = if_negative(size[axis], x.shape()[axis] - begin[axis], size[axis]);
  }
  return ops::slice(x, ops::checked_region(x, begin, std::move(size)));
}

Value reverse_axes(Value x, const ops::Axes& axes) {
  std::vector<ops::Range> ranges(x.rank());
  for (const int64_t axis : ops::resolve_axes(axes, x.rank())) ranges[axis].step = -1;
  return ops::slice(x, ops::region_of(x.shape(), ranges));
}

// TensorFlow returns a scalar as it is, whatever the axes.
Value reverse(const OpCall& call) {
  if (call[0].rank() == 0) return call[0];
  require_rank(call[1], 1, "the axes");
  // Reverse flags its axes, except in TensorFlow.js, where it may also list them.
  if (call[1].dtype() != DType::kBool)
    return reverse_axes(call[0], constant_integers(call[1], "the axes"));
  call.graph().require_equal(call[1].dim(0), call[0].rank(), "there are {0} flags for {1} axes");
  const ops::Axes flags = constant_integers(ops::cast(call[1], DType::kInt32), "the axes");
  ops::Axes axes = ops::all_axes(call[0]);
  std::erase_if(axes, [&](int64_t axis) { return flags[axis] == 0; });
  return reverse_axes(call[0], axes);
}

Value reverse_sequences(const OpCall& call) {
  const Value x = call[0];
  const int64_t batch_axis = call.integer("batch_dim", 0);
  const int64_t time_axis = call.integer("seq_dim");
  if (batch_axis < 0 || time_axis < 0 || batch_axis == time_axis) {
    fail(Code::kInvalidOp, "the batch and the sequence cannot be axes {} and {}", batch_axis,
         time_axis);
  }
  require_rank(call[1], 1, "the lengths");
  call.graph().require_equal(call[1].dim(0), x.dim(batch_axis),
                             "there are {0} lengths for {1} sequences");
  const Value checked = ops::flat_index(ops::expand_dims(call[1], 1), {x.dim(time_axis) + 1});
  const Value lengths = ops::expand_dims(checked, 1);
  const Value steps = ops::iota(call.graph(), x.dim(time_axis), DType::kInt64);
  const Value sources = ops::select(ops::less(steps, lengths), lengths - 1 - steps, steps);
  const int64_t moved_time = time_axis < batch_axis ? time_axis + 1 : time_axis;
  return ops::move_axis(ops::gather(ops::move_axis(x, batch_axis, 0), sources, moved_time, 1), 0,
                        batch_axis);
}

Value roll(const OpCall& call) {
  Value x = call[0];
  require_min_rank(x, 1, "the input");
  require_same_shape(call.graph(), call[1].shape(), call[2].shape());
  const ops::Axes axes = constant_integers(call[2], "the axes");
  const Shape shifts = ops::read_integers(call[1]);
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim length = x.dim(axes[i]);
    const Dim kept = length - floor_mod(shifts[i], max(length, 1));
    const Value tail = ops::slice(x, axes[i], {.begin = kept});
    x = ops::reshape(ops::concat({tail, ops::slice(x, axes[i], {.end = kept})}, axes[i]),
                     x.shape());
  }
  return x;
}

}  // namespace

void add_slice_ops(OpTable& table) {
  table.add("StridedSlice", strided_slice);
  table.add("TensorStridedSliceUpdate", update_strided_slice);
  table.add("StridedSliceGrad", strided_slice_gradient);
  table.add("Slice", slice);
  table.add("Reverse ReverseV2", reverse);
  table.add("ReverseSequence", reverse_sequences);
  table.add("Roll", roll);
}

}  // namespace trueshape::tensorflow
