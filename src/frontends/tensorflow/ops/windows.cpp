#include "frontends/tensorflow/ops/windows.h"

#include <algorithm>

#include "core/ops/core.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

template <class T>
std::vector<T> with_second_last(std::vector<T> items) {
  if (items.size() > 2) std::rotate(items.begin() + 1, items.begin() + 2, items.end());
  return items;
}

void read_explicit_padding(const OpCall& call, ops::Windows& windows) {
  const std::vector<int64_t> pairs = call.integers("explicit_paddings", {});
  const size_t rank = windows.size() + 2;
  if (pairs.size() != 2 * rank) {
    fail(Code::kInvalidOp, "the paddings {} must be a pair for each of {} axes", pairs, rank);
  }
  const std::vector<int64_t> axes =
      DataFormat(call).to_core(ops::axis_range(0, std::ssize(pairs) / 2));
  for (const int64_t axis : {axes.front(), axes.back()}) {
    if (pairs[2 * axis] == 0 && pairs[2 * axis + 1] == 0) continue;
    fail(Code::kInvalidOp, "the paddings {} must not pad the batch or the channels", pairs);
  }
  for (size_t i = 0; i < windows.size(); ++i) {
    windows[i].pad_before = pairs[2 * axes[i + 1]];
    windows[i].pad_after = pairs[2 * axes[i + 1] + 1];
  }
}

}  // namespace

DataFormat::DataFormat(const OpCall& call)
    : channels_first_(
          choice_of(call, "data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW", "NWC", "NCW"}) % 2 ==
          1) {}

Value DataFormat::to_core(Value x) const { return channels_first_ ? ops::to_channels_last(x) : x; }

Shape DataFormat::to_core(Shape sizes) const {
  return channels_first_ ? with_second_last(std::move(sizes)) : sizes;
}

std::vector<int64_t> DataFormat::to_core(std::vector<int64_t> per_axis) const {
  return channels_first_ ? with_second_last(std::move(per_axis)) : per_axis;
}

Value DataFormat::from_core(Value x) const {
  return channels_first_ ? ops::to_channels_first(x) : x;
}

std::vector<int64_t> spatial_part(const OpCall& call, std::vector<int64_t> per_axis, int axes,
                                  std::string_view role) {
  const std::vector<int64_t> ordered = DataFormat(call).to_core(per_axis);
  if (std::ssize(ordered) != axes + 2 || ordered.front() != 1 || ordered.back() != 1) {
    fail(Code::kInvalidOp, "{} must be {} numbers, with 1 for the batch and the channels, not {}",
         role, axes + 2, per_axis);
  }
  return {ordered.begin() + 1, ordered.end() - 1};
}

ops::Windows padded_windows(const OpCall& call, const std::vector<int64_t>& strides) {
  enum : uint8_t { kValid, kSame, kExplicit };
  const int padding = choice_of(call, "padding", {"VALID", "SAME", "EXPLICIT"});
  ops::Windows windows;
  for (const int64_t stride : strides)
    windows.push_back({.stride = stride, .same = padding == kSame});
  if (padding == kExplicit) read_explicit_padding(call, windows);
  return windows;
}

Value unfold(Value x, const ops::Windows& windows, Value filler) {
  Graph& graph = x.graph();
  Shape shape = ops::windowed_shape(graph, windows, x.shape());
  const int axes = static_cast<int>(windows.size());
  Shape before(x.rank());
  Shape after(x.rank());
  for (int axis = 1; axis <= axes; ++axis) {
    const ops::Window& window = windows[axis - 1];
    const Dim missing = max((shape[axis] - 1) * window.stride + window.reach() - x.dim(axis), 0);
    before[axis] = window.same ? floor_div(missing, 2) : window.pad_before;
    after[axis] = window.same ? missing - before[axis] : window.pad_after;
  }
  x = ops::pad(x, std::move(before), std::move(after), filler);

  // Each spatial axis becomes two, [positions, taps], and the taps then move behind all positions.
  Dim taps = 1;
  for (int axis = axes; axis >= 1; --axis) {
    const ops::Window& window = windows[axis - 1];
    const Value starts = ops::iota(graph, shape[axis]) * static_cast<double>(window.stride);
    const Value offsets = ops::iota(graph, window.size) * static_cast<double>(window.dilation);
    x = ops::move_axis(ops::gather(x, ops::expand_dims(starts, 1) + offsets, axis), axis + 1,
                       axes + 1);
    taps = taps * window.size;
  }
  shape.insert(shape.end() - 1, taps);
  return ops::reshape(x, std::move(shape));
}

Value lowest_like(Value x) {
  return ops::reduce(ops::Reduce::Function::kMax, ops::full(x.graph(), x.dtype(), {0}, 0), {0});
}

}  // namespace trueshape::tensorflow
