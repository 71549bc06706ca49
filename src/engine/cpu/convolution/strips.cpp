#include "engine/cpu/convolution/strips.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/convolution/strips.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

// Several source rows are read side by side, so that their fetches from memory overlap.
constexpr int64_t kRowsAtOnce = 16;

Rows pack_strips(View source, int64_t rows, int64_t depth, float* to) {
  // Copying eight floats takes one move, and six take two. The next move overwrites the extra two.
  constexpr int64_t kMove = 8;
  const int64_t strip_size = kStripRows * depth;
  for (int64_t first = 0; first < depth; first += kRowsAtOnce) {
    const int64_t count = std::min(kRowsAtOnce, depth - first);
    for (int64_t row = 0; row < rows; row += kStripRows) {
      const float* from = source.at(row, first).data;
      float* place = to + row * depth + first * kStripRows;
      const int64_t quick = row + kMove <= rows ? count - 1 : 0;
      for (int64_t k = 0; k < quick; ++k, from += source.column_stride, place += kStripRows) {
        std::memcpy(place, from, kMove * sizeof(float));
      }
      for (int64_t k = quick; k < count; ++k, from += source.column_stride, place += kStripRows) {
        if (row + kStripRows <= rows) {
          std::memcpy(place, from, kStripRows * sizeof(float));
        } else {
          for (int64_t i = 0; i < rows - row; ++i) place[i] = from[i];
        }
      }
    }
  }
  return {.data = to,
          .count = rows,
          .step = 1,
          .run_length = depth,
          .element_step = kStripRows,
          .line_length = kStripRows,
          .line_step = strip_size};
}

void pack_panels(const PanelLayout& layout, View source, float* packed) {
  const int64_t depth = layout.depth();
  const int64_t rows_at_once = source.column_stride == 1 ? kRowsAtOnce : depth;
  for (int64_t row = 0; row < depth; row += rows_at_once) {
    const int64_t count = std::min(rows_at_once, depth - row);
    for (int64_t panel = 0; panel < layout.panels(); ++panel) {
      const PanelLayout::Place place = layout.place(panel);
      const View from = source.at(row, place.columns.begin);
      float* to = packed + place.offset + row * place.step;
      if (source.column_stride != 1) {
        pack_panel(from, count, place.columns.size(), nullptr, to, place.step);
        continue;
      }
      for_each_vector(place.columns.size(), [&](int64_t i, auto lanes) HWY_ATTR {
        for (int64_t k = 0; k < count; ++k) {
          AllLanes::store(lanes.load(from.data + k * from.row_stride + i), to + k * place.step + i);
        }
      });
    }
  }
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {

Rows pack_strips(View source, int64_t rows, int64_t depth, float* to) {
  return TRUESHAPE_DISPATCH(pack_strips)(source, rows, depth, to);
}

void pack_panels(const PanelLayout& layout, View source, float* packed) {
  TRUESHAPE_DISPATCH(pack_panels)(layout, source, packed);
}

}  // namespace trueshape::cpu
#endif
