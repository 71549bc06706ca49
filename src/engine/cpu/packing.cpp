#include <algorithm>

#include "core/base/integers.h"
#include "engine/cpu/copy.h"
#include "engine/cpu/gemm.h"

namespace trueshape::cpu {

PanelLayout::PanelLayout(int64_t depth, int64_t columns, int64_t groups)
    : depth_(depth), groups_(groups), group_columns_(columns / groups) {
  const TileShape tile = tile_shape();
  lanes_ = tile.lanes;
  group_vectors_ = ceil_div(group_columns_, tile.lanes);
  group_panels_ = ceil_div(group_vectors_, tile.vectors);
}

int64_t PanelLayout::widest_step() const {
  return group_panels_ == 0 ? 0 : ceil_div(group_vectors_, group_panels_) * lanes_;
}

PanelLayout::Place PanelLayout::place(int64_t panel) const {
  // Panels are made nearly equal: widths of 3 + 3 vectors run faster than 4 + 2.
  const int64_t group = panel / group_panels_;
  const Range vectors = Range::part(group_vectors_, panel % group_panels_, group_panels_);
  const int64_t first = group * group_columns_;
  return {.group = group,
          .columns = {first + vectors.begin * lanes_,
                      first + std::min(vectors.end * lanes_, group_columns_)},
          .offset = (group * group_vectors_ + vectors.begin) * lanes_ * depth_,
          .step = vectors.size() * lanes_};
}

void pack_panel(View source, int64_t rows, int64_t columns, const float* scales, float* to,
                int64_t step) {
  if (columns < step) std::fill_n(to, rows * step, 0.0F);
  copy_rows(source, rows, columns, scales, to, step);
}

void pack(Workspace& workspace, const PanelLayout& layout, View source, const float* scales,
          float* packed) {
  // A few rows of every panel at a time, so that the source is read in order.
  constexpr int64_t kRowsAtOnce = 16;
  workspace.run_ranges(layout.depth(), layout.size() / 2.0, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; row += kRowsAtOnce) {
      for (int64_t panel = 0; panel < layout.panels(); ++panel) {
        const PanelLayout::Place place = layout.place(panel);
        pack_panel(source.at(row, place.columns.begin), std::min(kRowsAtOnce, rows.end - row),
                   place.columns.size(), scales ? scales + place.columns.begin : nullptr,
                   packed + place.offset + row * place.step, place.step);
      }
    }
  });
}

}  // namespace trueshape::cpu
