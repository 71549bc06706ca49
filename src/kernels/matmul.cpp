#include "kernels/matmul.h"

#include <algorithm>
#include <utility>

#include "base/integers.h"
#include "kernels/gemm.h"

namespace trueshape::kernels {

void matmul(Workspace& workspace, const MatMul& sizes,
            FunctionRef<MatMul::Operands(int64_t)> operands, const Epilogue& epilogue) {
  // Below this many rows, packing a panel takes longer than reading it from where it lies.
  constexpr int64_t kWorthPacking = 16;
  if (sizes.batch == 0 || sizes.rows == 0 || sizes.columns == 0) return;
  const PanelLayout layout(sizes.depth, sizes.columns);
  const int64_t panels = sizes.batch * layout.panels();
  const Cycles cost = multiply_cost(static_cast<double>(sizes.batch) *
                                    (sizes.rows + kWorthPacking) * layout.size());
  const int64_t bands =
      std::min(ceil_div(workspace.tasks_for(cost), panels), ceil_div(sizes.rows, kWorthPacking));

  const auto run_task = [&](int64_t task, Scratch& scratch) {
    const int64_t panel = task / bands;
    const MatMul::Operands product = operands(panel / layout.panels());
    const PanelLayout::Place place = layout.place(panel % layout.panels());
    const View source = product.right.at(0, place.columns.begin);
    Panel right = {scratch.data, place.step, place.columns.size()};
    const bool is_readable =
        source.column_stride == 1 && source.row_stride > 0 && right.columns == place.step;
    if (is_readable && (sizes.rows < kWorthPacking || source.row_stride == place.step)) {
      right = {source.data, source.row_stride, right.columns};
    } else if (std::exchange(scratch.holds, panel) != panel) {
      pack_panel(source, sizes.depth, right.columns, nullptr, scratch.data, place.step);
    }
    const Range rows = Range::part(sizes.rows, task % bands, bands);
    multiply(Rows::of(product.left.at(rows.begin, 0), rows.size(), sizes.depth), right, epilogue,
             product.out.at(rows.begin, place.columns.begin));
  };
  workspace.run(panels * bands, cost, sizes.depth * layout.widest_step(), run_task);
}

}  // namespace trueshape::kernels
