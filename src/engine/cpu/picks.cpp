#include "engine/cpu/picks.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/picks.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::kernels::HWY_NAMESPACE {
namespace {

void add_row(const float* from, int64_t count, float* to) {
  for_each_vector(count, [&](int64_t i, auto lanes) HWY_ATTR {
    lanes.store(lanes.load(to + i) + lanes.load(from + i), to + i);
  });
}

}  // namespace
}  // namespace trueshape::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::kernels {
namespace {

int64_t per_batch(const Picks& picks) { return std::ssize(picks.indices) / picks.batches; }

const int64_t* indices_of(const Picks& picks, int64_t outer) {
  return picks.indices.data() + outer / (picks.table.outer / picks.batches) * per_batch(picks);
}

Cycles cost_of(const Picks& picks) {
  return picks.table.outer * per_batch(picks) * (4 + picks.table.inner / 4.0);
}

}  // namespace

void pick(Workspace& workspace, const Picks& picks, const float* table, float* picked) {
  const int64_t count = per_batch(picks);
  const int64_t inner = picks.table.inner;
  workspace.run_ranges(picks.table.outer * count, cost_of(picks), [&](Range rows) {
    for (int64_t outer = rows.begin / count; outer * count < rows.end; ++outer) {
      const int64_t* indices = indices_of(picks, outer);
      const float* from = table + outer * picks.table.length * inner;
      const int64_t end = std::min(count, rows.end - outer * count);
      for (int64_t i = std::max<int64_t>(0, rows.begin - outer * count); i < end; ++i) {
        float* to = picked + (outer * count + i) * inner;
        if (inner == 1) {
          std::memcpy(to, from + indices[i], sizeof(float));
        } else {
          std::memcpy(to, from + indices[i] * inner, inner * sizeof(float));
        }
      }
    }
  });
}

void add_picks(Workspace& workspace, const Picks& picks, const float* picked, float* table) {
  auto* const add = TRUESHAPE_DISPATCH(add_row);
  const int64_t count = per_batch(picks);
  const int64_t length = picks.table.length;
  const int64_t inner = picks.table.inner;
  const int64_t table_rows = picks.table.outer * length;
  // A task owns some rows of the table, and skips the picks from all others.
  workspace.run_ranges(table_rows, cost_of(picks) + table_rows * inner / 8.0, [&](Range rows) {
    std::fill(table + rows.begin * inner, table + rows.end * inner, 0.0F);
    for (int64_t outer = rows.begin / length; outer * length < rows.end; ++outer) {
      const int64_t* indices = indices_of(picks, outer);
      for (int64_t i = 0; i < count; ++i) {
        const int64_t row = outer * length + indices[i];
        if (row < rows.begin || row >= rows.end) continue;
        if (inner == 1) {
          table[row] += picked[outer * count + i];
        } else {
          add(picked + (outer * count + i) * inner, inner, table + row * inner);
        }
      }
    }
  });
}

std::optional<int64_t> widen_indices(DType dtype, const void* indices, int64_t size,
                                     std::span<int64_t> widened) {
  if (dtype == DType::kInt32) {
    std::copy_n(static_cast<const int32_t*>(indices), widened.size(), widened.begin());
  } else {
    std::copy_n(static_cast<const int64_t*>(indices), widened.size(), widened.begin());
  }
  const auto stray =
      std::ranges::find_if(widened, [=](int64_t index) { return index < 0 || index >= size; });
  return stray == widened.end() ? std::nullopt : std::optional(*stray);
}

}  // namespace trueshape::kernels
#endif
