#include "engine/cpu/attention.h"

#include <algorithm>
#include <utility>

#include "core/base/integers.h"
#include "engine/cpu/convolution/strips.h"
#include "engine/cpu/normalization.h"

namespace trueshape::cpu {
namespace {

void multiply_packed(const Rows& left, const PanelLayout& layout, const float* packed,
                     const Region& out) {
  for (int64_t panel = 0; panel < layout.panels(); ++panel) {
    const PanelLayout::Place place = layout.place(panel);
    multiply(left, place.in(packed), {}, out.at(0, place.columns.begin));
  }
}

}  // namespace

void attend(Workspace& workspace, const Attention& attention,
            FunctionRef<Attention::Head(int64_t index)> head_at) {
  constexpr int64_t kQueriesAtOnce = 8 * kStripRows;
  const int64_t keys = attention.keys;
  const PanelLayout key_layout(attention.depth, keys);
  const PanelLayout value_layout(keys, attention.width);
  const int64_t blocks = ceil_div(attention.queries, kQueriesAtOnce);

  const auto run_task = [&](int64_t task, Scratch& scratch) {
    const Attention::Head head = head_at(task / blocks);
    float* const packed_keys = scratch.data;
    float* const packed_values = packed_keys + key_layout.size();
    if (std::exchange(scratch.holds, task / blocks) != task / blocks) {
      pack_panels(key_layout, head.keys, packed_keys);
      pack_panels(value_layout, head.values, packed_values);
    }
    const Range rows = Range::part(attention.queries, task % blocks, blocks);
    const Region scores = {packed_values + value_layout.size(), keys, rows.begin};
    multiply_packed(Rows::of(head.queries.at(rows.begin, 0), rows.size(), attention.depth),
                    key_layout, packed_keys, scores);
    if (const Formula* formula = attention.formula) {
      finish({.formula = formula, .operands = std::span(head.operands).first(formula->inputs - 1)},
             scores, rows.size(), keys);
    }
    if (keys > 0) softmax_rows(scores.data, rows.size(), keys, false, scores.data);
    multiply_packed(Rows::of({scores.data, keys}, rows.size(), keys), value_layout, packed_values,
                    head.out.at(rows.begin, 0));
  };
  const Cycles cost =
      multiply_cost(attention.products()) + 2.0 * attention.heads * attention.queries * keys;
  workspace.run(attention.heads * blocks, cost,
                key_layout.size() + value_layout.size() + kQueriesAtOnce * keys, run_task);
}

}  // namespace trueshape::cpu
