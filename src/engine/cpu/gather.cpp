#include "engine/cpu/gather.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gather.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

void add_row(const float* from, int64_t count, float* to) {
  for_each_vector(count, [&](int64_t i, auto lanes) HWY_ATTR {
    lanes.store(lanes.load(to + i) + lanes.load(from + i), to + i);
  });
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {
namespace {

int64_t per_batch(const GatherRows& gather) { return std::ssize(gather.indices) / gather.batches; }

const int64_t* indices_of(const GatherRows& gather, int64_t outer) {
  return gather.indices.data() + outer / (gather.table.outer / gather.batches) * per_batch(gather);
}

Cycles cost_of(const GatherRows& gather) {
  return gather.table.outer * per_batch(gather) * (4 + gather.table.inner / 4.0);
}

}  // namespace

void gather_rows(Workspace& workspace, const GatherRows& gather, const float* table,
                 float* picked) {
  const int64_t count = per_batch(gather);
  const int64_t inner = gather.table.inner;
  workspace.run_ranges(gather.table.outer * count, cost_of(gather), [&](Range rows) {
    for (int64_t outer = rows.begin / count; outer * count < rows.end; ++outer) {
      const int64_t* indices = indices_of(gather, outer);
      const float* from = table + outer * gather.table.length * inner;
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

void scatter_add_rows(Workspace& workspace, const GatherRows& gather, const float* picked,
                      float* table) {
  auto* const add = TRUESHAPE_DISPATCH(add_row);
  const int64_t count = per_batch(gather);
  const int64_t length = gather.table.length;
  const int64_t inner = gather.table.inner;
  const int64_t table_rows = gather.table.outer * length;
  // Each task writes its own rows of the table, and skips the indices that name other rows.
  workspace.run_ranges(table_rows, cost_of(gather) + table_rows * inner / 8.0, [&](Range rows) {
    std::fill(table + rows.begin * inner, table + rows.end * inner, 0.0F);
    for (int64_t outer = rows.begin / length; outer * length < rows.end; ++outer) {
      const int64_t* indices = indices_of(gather, outer);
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

}  // namespace trueshape::cpu
#endif
