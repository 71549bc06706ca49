#include "core/ops/array/slice.h"

#include "core/base/elements.h"
#include "core/ir/constants.h"
#include "core/ir/demands.h"
#include "core/ops/array/movement.h"
#include "core/ops/array/source.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/reduce.h"
#include "core/ops/strided.h"

namespace trueshape::ops {
namespace {

// Longer than any axis, and short enough for arithmetic. Graphs say "to the end" with the largest
// 32-bit or 64-bit integer.
constexpr int64_t kBeyondAnyAxis = (int64_t{1} << 31) - 1;

// Resolves one end of a Python slice, and clamps it to [low, high].
Dim clamp_slice_bound(const Dim& index, const Dim& length, const Dim& low, const Dim& high) {
  if (index.is_constant() && !length.is_constant()) {
    if (index.value() >= kBeyondAnyAxis) return high;
    if (index.value() <= -kBeyondAnyAxis) return low;
  }
  if (index == 0 && low == 0) return 0;
  if (provably_at_least(index, 0)) return min(index, high);
  return if_negative(index, max(index + length, low), min(index, high));
}

Layout layout_of(const Region& region, const Tensor& whole, const Evaluation& call) {
  Layout layout = row_major(whole.extents());
  for (int axis = 0; axis < whole.rank(); ++axis) {
    layout.offset += call.resolve(region.begin[axis]) * layout.strides[axis];
    layout.strides[axis] *= region.step[axis];
  }
  return layout;
}

}  // namespace

Region region_of(const Shape& shape, const std::vector<Range>& ranges) {
  if (ranges.size() > shape.size()) {
    fail(Code::kShapeMismatch, "{} has too few axes for {} indices", shape, ranges.size());
  }
  Region region{Shape(shape.size()), shape, Extents(shape.size(), 1)};
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    const Range& range = ranges[axis];
    if (range.step == 0) fail(Code::kInvalidOp, "the step of a slice cannot be 0");
    const int64_t step = std::clamp(range.step, -kBeyondAnyAxis, kBeyondAnyAxis);
    const Dim& length = shape[axis];
    const Dim low = step > 0 ? 0 : -1;
    const Dim high = length + low;
    const Dim begin = range.begin ? clamp_slice_bound(*range.begin, length, low, high)
                      : step > 0  ? low
                                  : high;
    const Dim end = range.end  ? clamp_slice_bound(*range.end, length, low, high)
                    : step > 0 ? high
                               : low;
    const Dim span = step > 0 ? end - begin : begin - end;
    region.begin[axis] = begin;
    region.size[axis] = ceil_div(span == length ? length : max(span, 0), std::abs(step));
    region.step[axis] = step;
  }
  return region;
}

Region checked_region(Value x, Shape begin, Shape size) {
  if (std::ssize(begin) != x.rank() || std::ssize(size) != x.rank()) {
    fail(Code::kShapeMismatch, "a block of {} at {} has not the rank of {}", size, begin,
         x.shape());
  }
  Graph& graph = x.graph();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (begin[axis] == 0 && size[axis] == x.dim(axis)) continue;
    graph.require_at_least(begin[axis], 0, "a slice cannot begin at {0}");
    graph.require_at_least(size[axis], 0, "a slice cannot have {0} elements");
    graph.require_at_least(x.dim(axis), begin[axis] + size[axis],
                           "an axis of size {0} is too short for a slice that ends at {1}");
  }
  return {std::move(begin), std::move(size), Extents(x.rank(), 1)};
}

std::string Slice::settings() const {
  return fmt::format("begin={}, step={}", region.begin, region.step);
}

Types Slice::infer(Graph&, Inputs in) const { return {{in[0].dtype(), region.size}}; }

void Slice::evaluate(Evaluation& call) const {
  const Extents& extents = call.output().extents();
  copy_strided(extents, call.input(), layout_of(region, call.input(), call), call.output(),
               row_major(extents));
}

Values Slice::gradient(Node& node, Inputs output_gradients) const {
  return {update_slice(zeros_like(node.inputs[0]), region, output_gradients[0])};
}

std::optional<Elements> Slice::elements(const Node& node) const { return move_elements(node, 1); }

std::string UpdateSlice::settings() const { return Slice(region).settings(); }

Types UpdateSlice::infer(Graph& graph, Inputs in) const {
  require_same_shape(graph, in[1].shape(), region.size);
  return {{require_same_dtype(in), in[0].shape()}};
}

void UpdateSlice::evaluate(Evaluation& call) const {
  Tensor& result = call.output();
  const Tensor& update = call.input(1);
  copy_elements(call.input(0), 0, result, 0, result.size());
  copy_strided(update.extents(), update, row_major(update.extents()), result,
               layout_of(region, result, call));
}

Values UpdateSlice::gradient(Node& node, Inputs output_gradients) const {
  const Value dy = output_gradients[0];
  return {update_slice(dy, region, zeros_like(node.inputs[1])), slice(dy, region)};
}

std::optional<Elements> UpdateSlice::elements(const Node& node) const {
  return move_elements(node, 2);
}

std::string Pad::settings() const { return fmt::format("before={}, after={}", before, after); }

Types Pad::infer(Graph& graph, Inputs in) const {
  require_rank(in[1], 0, "the value to pad with");
  Shape shape = in[0].shape();
  if (before.size() != shape.size() || after.size() != shape.size()) {
    fail(Code::kShapeMismatch, "{} cannot be padded on {} axes", shape, before.size());
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    graph.require_at_least(min(before[axis], after[axis]), 0, "cannot pad by {0}");
    shape[axis] = shape[axis] + before[axis] + after[axis];
  }
  return {{require_same_dtype(in), std::move(shape)}};
}

void Pad::evaluate(Evaluation& call) const {
  const Tensor& x = call.input(0);
  Tensor& result = call.output();
  fill_elements(result, call.input(1));
  const Region inside{before, {}, Extents(x.rank(), 1)};
  copy_strided(x.extents(), x, row_major(x.extents()), result, layout_of(inside, result, call));
}

Values Pad::gradient(Node& node, Inputs output_gradients) const {
  const Value dy = output_gradients[0];
  const Value inside = slice(dy, Region{before, node.inputs[0].shape(), Extents(dy.rank(), 1)});
  return {inside, sum(dy, all_axes(dy)) - sum(inside, all_axes(dy))};
}

std::optional<Elements> Pad::elements(const Node& node) const { return move_elements(node, 2); }

Value slice(Value x, Region region) {
  const bool is_whole = region.size == x.shape() && region.begin == Shape(x.rank()) &&
                        region.step == Extents(x.rank(), 1);
  return is_whole ? x : x.graph().add(Slice(std::move(region)), {x}).output();
}

Value slice(Value x, int64_t axis, const Range& range) {
  std::vector<Range> ranges(x.resolve_axis(axis) + 1);
  ranges.back() = range;
  return slice(x, region_of(x.shape(), ranges));
}

Value narrow(Value x, int64_t axis, const Dim& begin, const Dim& size) {
  Shape begins(x.rank());
  Shape sizes = x.shape();
  begins[x.resolve_axis(axis)] = begin;
  sizes[x.resolve_axis(axis)] = size;
  return slice(x, checked_region(x, std::move(begins), std::move(sizes)));
}

Value take(Value x, int64_t axis, const Dim& index) {
  return squeeze(narrow(x, axis, if_negative(index, index + x.dim(axis), index), 1), {axis});
}

Value reverse(Value x, int64_t axis) { return slice(x, axis, {.step = -1}); }

Values split(Value x, int64_t axis, const Shape& sizes) {
  Dim end = 0;
  for (const Dim& size : sizes) end = end + size;
  x.graph().require_equal(x.dim(axis), end,
                          "an axis of size {0} cannot be split into parts of {1} in all");
  Values parts;
  Dim begin = 0;
  for (const Dim& size : sizes) {
    parts.push_back(narrow(x, axis, begin, size));
    begin = begin + size;
  }
  return parts;
}

Values split_evenly(Value x, int64_t axis, int64_t count) {
  constexpr int64_t kMostParts = 1 << 20;
  if (count < 1 || count > kMostParts) fail(Code::kInvalidOp, "cannot split into {} parts", count);
  const Dim size = x.graph().require_multiple(
      x.dim(axis), count, "an axis of size {0} cannot be split into {1} equal parts");
  return split(x, axis, Shape(count, size));
}

Value update_slice(Value x, Region region, Value update) {
  return x.graph().add(UpdateSlice(std::move(region)), {x, update}).output();
}

Value pad(Value x, Shape before, Shape after, Value filler) {
  if (before == Shape(x.rank()) && after == before) return x;
  if (!filler) filler = zero(x.graph(), x.dtype());
  return x.graph().add(Pad(std::move(before), std::move(after)), {x, filler}).output();
}

Value mirror_pad(Value x, const Shape& before, const Shape& after, bool repeats_edge) {
  if (std::ssize(before) != x.rank() || std::ssize(after) != x.rank()) {
    fail(Code::kShapeMismatch, "{} cannot be padded on {} axes", x.shape(), before.size());
  }
  const int64_t skipped = repeats_edge ? 0 : 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    x.graph().require_at_least(x.dim(axis) - skipped, max(before[axis], after[axis]),
                               "only {0} elements can be mirrored, and {1} are needed");
    const Value head = narrow(x, axis, skipped, before[axis]);
    const Value tail = narrow(x, axis, x.dim(axis) - skipped - after[axis], after[axis]);
    x = concat({reverse(head, axis), x, reverse(tail, axis)}, axis);
  }
  return x;
}

}  // namespace trueshape::ops
