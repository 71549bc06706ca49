#include "core/ops/strided.h"

#include <algorithm>
#include <array>

#include "core/base/elements.h"
#include "core/base/integers.h"

namespace trueshape::ops {

Layout row_major(std::span<const int64_t> extents) {
  Layout layout{0, Extents(extents.size(), 1)};
  for (int64_t axis = std::ssize(extents) - 1; axis > 0; --axis) {
    layout.strides[axis - 1] = checked_multiply(layout.strides[axis], extents[axis]);
  }
  return layout;
}

Layout broadcast_layout(std::span<const int64_t> extents, int rank) {
  Layout layout = row_major(extents);
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) layout.strides[axis] = 0;
  }
  layout.strides.insert(layout.strides.begin(), rank - extents.size(), 0);
  return layout;
}

void for_each_offset(std::span<const int64_t> extents, std::span<const Layout> layouts,
                     FunctionRef<void(const int64_t*)> visit) {
  if (element_count(extents) == 0) return;
  Extents index(extents.size());
  Extents offsets(layouts.size());
  std::ranges::transform(layouts, offsets.begin(), &Layout::offset);
  while (true) {
    visit(offsets.data());
    int64_t axis = std::ssize(extents) - 1;
    for (; axis >= 0; --axis) {
      const bool wraps = ++index[axis] == extents[axis];
      const int64_t steps = wraps ? 1 - extents[axis] : 1;
      for (size_t i = 0; i < layouts.size(); ++i) offsets[i] += steps * layouts[i].strides[axis];
      if (!wraps) break;
      index[axis] = 0;
    }
    if (axis < 0) return;
  }
}

void for_each_broadcast(const Tensor& result, std::initializer_list<const Tensor*> operands,
                        FunctionRef<void(int64_t, const int64_t*)> visit) {
  // Loop counters and the like come through here, so the common case allocates nothing.
  const auto is_flat = [&](const Tensor* x) {
    return x->size() == result.size() || x->size() == 1;
  };
  if (std::array<int64_t, 4> offsets{};
      operands.size() <= offsets.size() && std::ranges::all_of(operands, is_flat)) {
    for (int64_t index = 0; index < result.size(); ++index) {
      visit(index, offsets.data());
      for (size_t i = 0; i < operands.size(); ++i) {
        offsets[i] += operands.begin()[i]->size() == 1 ? 0 : 1;
      }
    }
    return;
  }
  std::vector<Layout> layouts;
  for (const Tensor* x : operands) layouts.push_back(broadcast_layout(x->extents(), result.rank()));
  int64_t index = 0;
  for_each_offset(result.extents(), layouts, [&](const int64_t* at) { visit(index++, at); });
}

void copy_strided(std::span<const int64_t> extents, const Tensor& from, Layout from_layout,
                  Tensor& to, Layout to_layout) {
  // The last axes that are contiguous on both sides go as one run.
  int64_t run = 1;
  while (!extents.empty()) {
    const size_t last = extents.size() - 1;
    const bool contiguous = from_layout.strides[last] == run && to_layout.strides[last] == run;
    if (extents[last] != 1 && !contiguous) break;
    run *= extents[last];
    extents = extents.first(last);
  }
  const std::array layouts = {std::move(from_layout), std::move(to_layout)};
  for_each_offset(extents, layouts,
                  [&](const int64_t* at) { copy_elements(from, at[0], to, at[1], run); });
}

AroundAxis::AroundAxis(std::span<const int64_t> extents, int axis)
    : outer(element_count(extents.first(axis))),
      length(extents[axis]),
      inner(element_count(extents.subspan(axis + 1))) {}

}  // namespace trueshape::ops
