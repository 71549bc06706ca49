#include "engine/passes/rewrites/windows.h"

#include "core/ops/array/movement.h"
#include "core/ops/array/slice.h"
#include "engine/passes/matching.h"

namespace trueshape::passes {

std::optional<ops::Windows> windows_before_pad(Value padded, ops::Windows windows) {
  const auto* pad = made_by<ops::Pad>(padded);
  if (pad == nullptr || !is_float(padded.dtype()) || constant_number(padded.node().inputs[1]) != 0)
    return std::nullopt;
  const std::optional<Extents> before = static_extents(pad->before);
  const std::optional<Extents> after = static_extents(pad->after);
  if (!before || !after || before->front() + before->back() + after->front() + after->back() != 0) {
    return std::nullopt;
  }
  for (size_t axis = 0; axis < windows.size(); ++axis) {
    if (windows[axis].same) return std::nullopt;
    windows[axis].pad_before += (*before)[axis + 1];
    windows[axis].pad_after += (*after)[axis + 1];
  }
  return windows;
}

Value repeat_channels(Value x, int64_t times) {
  Shape repeated = x.shape();
  repeated.emplace_back(times);
  Shape joined = x.shape();
  joined.back() = joined.back() * times;
  return ops::reshape(ops::broadcast_to(ops::expand_dims(x, -1), repeated), joined);
}

bool is_modestly_padded(const ops::Windows& windows) {
  double pixels = 1;
  for (const ops::Window& window : windows) {
    pixels *= 1.0 + (window.reach() - window.size) + window.pad_before + window.pad_after;
  }
  return pixels <= 1 << 18;
}

}  // namespace trueshape::passes
