#include "core/autodiff/slice_gradients.h"

#include "core/base/elements.h"
#include "core/ops/array/movement.h"
#include "core/ops/array/slice.h"

namespace trueshape::autodiff {
namespace {

bool is_zeros(Value x) {
  if (x.node().as<ops::Broadcast>()) x = x.node().inputs[0];
  return x.is_constant() && product(x.shape()) == 1 && load<double>(x.constant()) == 0;
}

// If `x` is a contiguous block written into zeros, returns the block's region.
const ops::Region* placed_region(Value x) {
  const auto* update = x.node().as<ops::UpdateSlice>();
  const bool is_solid = update != nullptr && update->region.step == Extents(x.rank(), 1);
  return is_solid && is_zeros(x.node().inputs[0]) ? &update->region : nullptr;
}

// The axis along which `second` begins where `first` ends, if they agree on all others.
std::optional<int> joining_axis(const ops::Region& first, const ops::Region& second) {
  for (int axis = 0; axis < std::ssize(first.size); ++axis) {
    ops::Region next = first;
    next.begin[axis] = first.begin[axis] + first.size[axis];
    next.size[axis] = second.size[axis];
    if (next.begin == second.begin && next.size == second.size) return axis;
  }
  return std::nullopt;
}

Value join_in_order(Value first, Value second) {
  ops::Region region = *placed_region(first);
  const std::optional<int> axis = joining_axis(region, *placed_region(second));
  if (!axis) return {};
  Values pieces;
  for (const Value placed : {first, second}) {
    const Value part = placed.node().inputs[1];
    const auto* concat = part.node().as<ops::Concat>();
    const Values own = concat && concat->axis == *axis ? part.node().inputs : Values{part};
    pieces.insert(pieces.end(), own.begin(), own.end());
  }
  const Value joined = ops::concat(std::move(pieces), *axis);
  if (joined.shape() == first.shape()) return joined;
  region.size = joined.shape();
  return ops::update_slice(first.node().inputs[0], std::move(region), joined);
}

}  // namespace

Value concat_slice_gradients(Value a, Value b) {
  if (!placed_region(a) || !placed_region(b)) return {};
  const Value joined = join_in_order(a, b);
  return joined ? joined : join_in_order(b, a);
}

}  // namespace trueshape::autodiff
