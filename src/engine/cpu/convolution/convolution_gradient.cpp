#include "engine/cpu/convolution/convolution_gradient.h"

#include <algorithm>

#include "core/base/integers.h"
#include "engine/cpu/convolution/patches.h"
#include "engine/cpu/partial_sums.h"

namespace trueshape::cpu {
namespace {

constexpr int64_t kMostLines = 64;

// A band's pixels are the summed axis of a matrix product, whose operands should stay in cache.
int64_t lines_in_band(const Convolution& convolution) {
  constexpr int64_t kMostPixels = 256;
  const Axis& width = convolution.window.width;
  const int64_t pixels =
      std::min(kMostPixels, kCacheFloats / 2 / (width.stride * convolution.input_channels));
  return std::clamp<int64_t>(pixels / width.output, 1, kMostLines);
}

// filter (+)= transpose(patches) * gradient, one run of the patches at a time.
void multiply_transposed(const Rows& patches, const Panel& gradient, bool adds, Region filter) {
  int64_t lines[kMostLines];
  const int64_t line_count = patches.count / patches.line_length;
  for (int64_t line = 0; line < line_count; ++line) lines[line] = line * patches.line_step;
  for (const int64_t run : patches.runs) {
    const Rows turned = {.data = patches.data + run,
                         .count = patches.run_length,
                         .step = 1,
                         .run_length = patches.line_length,
                         .element_step = patches.step,
                         .runs = std::span(lines).first(line_count)};
    multiply(turned, gradient, {.residual = {adds ? filter.data : nullptr, filter.stride}}, filter);
    filter.data += patches.run_length * filter.stride;
  }
}

}  // namespace

void direct_filter_gradient(Workspace& workspace, const FilterGradient& operands, float* filter) {
  constexpr int64_t kLeastPixels = 512;
  const Convolution& convolution = operands.convolution;
  const Window& window = convolution.window;
  const int64_t width = window.width.output;
  const int64_t height = window.height.output;
  const int64_t outputs = convolution.output_channels;
  const PanelLayout layout = convolution.layout();
  const int64_t band_lines = std::min(lines_in_band(convolution), height);
  const int64_t bands_per_plane = ceil_div(height, band_lines);
  const Channels input[] = {{operands.input, convolution.input_channels}};
  const Patches patches(convolution, {input}, band_lines);
  const PartialSums sums(workspace, window.batch * window.depth.output * bands_per_plane,
                         ceil_div(kLeastPixels, band_lines * width), layout.depth() * outputs,
                         filter);
  const int64_t shares = std::min(layout.panels(), ceil_div(workspace.threads(), sums.chunks()));
  const int64_t panel_floats = round_up(band_lines * width * layout.widest_step(), kLineFloats);

  const auto run_task = [&](int64_t task, Scratch& scratch) {
    const Range bands = sums.range(task / shares);
    const Range panels = Range::part(layout.panels(), task % shares, shares);
    float* const staged = scratch.data + panel_floats;
    for (int64_t band = bands.begin; band < bands.end; ++band) {
      const int64_t plane = band / bands_per_plane;
      const Range lines = Range::part(height, band % bands_per_plane, bands_per_plane);
      const View gradient =
          View{operands.output_gradient, outputs}.at((plane * height + lines.begin) * width, 0);
      patches.stage(plane, lines, staged);
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        const PanelLayout::Place place = layout.place(panel);
        Rows rows = patches.rows(plane, lines, staged);
        rows.data += place.group * (convolution.input_channels / convolution.groups);
        pack_panel(gradient.at(0, place.columns.begin), rows.count, place.columns.size(), nullptr,
                   scratch.data, place.step);
        multiply_transposed(rows, {scratch.data, place.step, place.columns.size()},
                            band > bands.begin,
                            {sums.of(task / shares) + place.columns.begin, outputs});
      }
    }
  };
  workspace.run(sums.chunks() * shares, convolution.cost(), panel_floats + patches.scratch_floats(),
                run_task);
  sums.add_up();
}

}  // namespace trueshape::cpu
