#include "engine/cpu/convolution/convolution.h"

#include <algorithm>
#include <utility>

#include "core/base/integers.h"
#include "engine/cpu/convolution/narrow.h"
#include "engine/cpu/convolution/patches.h"
#include "engine/cpu/copy.h"

namespace trueshape::cpu {
namespace {

// Bands are cut along the height, so the long axis becomes the height where that is possible.
Convolution with_long_axis_as_height(Convolution convolution, const Image& input) {
  Window& window = convolution.window;
  if (window.is_pointwise()) {
    const int64_t images = input.gate ? window.batch : 1;
    const int64_t pixels = window.input_pixels() / images;
    window = {.batch = images, .height = {pixels, pixels}};
  } else if (window.height.is_pointwise() && window.height.input == 1 &&
             window.width.kernel <= Patches::kMaxRuns / window.depth.kernel) {
    std::swap(window.height, window.width);
  }
  return convolution;
}

// The time that multiply_narrow() takes for one pixel, counted in vector multiply-adds.
double narrow_work(const Convolution& convolution) {
  constexpr double kForLoading = 1.5;
  constexpr double kForAddingLanes = 8;
  const Axis& width = convolution.window.width;
  const int64_t joined = width.dilation == 1 ? width.kernel : 1;
  const int64_t vectors = convolution.window.taps() / joined *
                          ceil_div(joined * convolution.input_channels, tile_shape().lanes);
  return convolution.output_channels * (kForLoading * vectors + kForAddingLanes);
}

bool is_narrow(const Convolution& convolution) {
  return convolution.groups == 1 &&
         convolution.output_channels <= std::min(kMostNarrowColumns, tile_shape().lanes / 2) &&
         narrow_work(convolution) < convolution.layout().depth();
}

// A task multiplies one band of lines by one panel.
struct Schedule {
  int64_t bands_per_plane;
  // If true, threads divide the weights and each reads the whole image. If false, they divide the
  // image and each reads all the weights.
  bool shares_weights;
};

Schedule plan(const Workspace& workspace, const Convolution& convolution, const PanelLayout& layout,
              bool staged) {
  // With fewer rows than this, a band would be limited by loading its weights.
  constexpr int64_t kFewestRows = 48;
  const auto& [batch, depth, height, width] = convolution.window;
  const int64_t planes = batch * depth.output;
  const int64_t input_floats = convolution.window.input_pixels() * convolution.input_channels;
  const int64_t tasks = workspace.tasks_for(convolution.cost());

  if (layout.size() > input_floats && layout.panels() >= workspace.threads()) {
    const int64_t bands = staged ? 1 : ceil_div(tasks, planes * layout.panels());
    const int64_t most = std::max<int64_t>(1, height.output * width.output / kFewestRows);
    return {std::min({bands, most, height.output}), true};
  }
  const int64_t line_floats =
      depth.kernel * height.stride * width.input * convolution.input_channels +
      width.output * convolution.output_channels;
  const int64_t lines =
      std::max(kCacheFloats / 2 / line_floats, ceil_div(kFewestRows, width.output));
  int64_t bands =
      std::max(ceil_div(height.output, lines), ceil_div(tasks, planes * layout.panels()));
  if (tasks > 1 && planes == 1) bands = round_up(bands, workspace.threads());
  return {std::min(bands, height.output), false};
}

void convolve_bands(Workspace& workspace, const Convolution& convolution, const Image& input,
                    const float* filter, const Epilogue& epilogue, const Pixels& output) {
  const Axis& depth = convolution.window.depth;
  const Axis& height = convolution.window.height;
  const int64_t width = convolution.window.width.output;
  const PanelLayout layout = convolution.layout();
  const Schedule schedule =
      plan(workspace, convolution, layout, Patches::needs_staging(convolution, input));
  const Patches patches(convolution, input, ceil_div(height.output, schedule.bands_per_plane));
  const int64_t bands = convolution.window.batch * depth.output * schedule.bands_per_plane;
  const int64_t staged_floats = round_up(patches.scratch_floats(), kLineFloats);
  const int64_t turned_floats = is_narrow(convolution) ? layout.depth() * layout.columns() : 0;

  const auto run_task = [&](int64_t task, Scratch& scratch) {
    const int64_t band = schedule.shares_weights ? task % bands : task / layout.panels();
    const PanelLayout::Place place =
        layout.place(schedule.shares_weights ? task / bands : task % layout.panels());
    const int64_t plane = band / schedule.bands_per_plane;
    const Range lines =
        Range::part(height.output, band % schedule.bands_per_plane, schedule.bands_per_plane);
    if (patches.scratch_floats() > 0 && std::exchange(scratch.holds, band) != band) {
      patches.stage(plane, lines, scratch.data);
    }
    Rows rows = patches.rows(plane, lines, scratch.data);
    rows.data += place.group * (convolution.input_channels / convolution.groups);
    float* const turned = scratch.data + staged_floats;
    if (turned_floats > 0)
      copy_rows({filter, 1, place.step}, layout.columns(), layout.depth(), nullptr, turned,
                layout.depth());

    const bool evenly_spaced = output.line_stride == width * output.pixel_stride;
    if (!evenly_spaced) rows.count = width;
    for (int64_t y = lines.begin; y < lines.end; y += evenly_spaced ? lines.size() : 1) {
      float* first = output.data + plane / depth.output * output.image_stride +
                     plane % depth.output * output.plane_stride + y * output.line_stride;
      const Region region = {first, output.pixel_stride, (plane * height.output + y) * width};
      if (turned_floats > 0) {
        multiply_narrow(rows, turned, layout.columns(), epilogue, region);
      } else {
        multiply(rows, place.in(filter), epilogue, region.at(0, place.columns.begin));
      }
      rows.data += rows.line_step;
    }
  };
  workspace.run(bands * layout.panels(), convolution.cost(), staged_floats + turned_floats,
                run_task);
}

}  // namespace

Cycles Convolution::cost() const {
  // Fetching a weight takes as long as using it on a few pixels.
  constexpr int64_t kFetch = 8;
  const double products =
      is_narrow(*this) ? narrow_work(*this) * tile_shape().lanes : layout().size();
  return multiply_cost((window.output_pixels() + kFetch) * products);
}

void convolve(Workspace& workspace, const Convolution& convolution, const Image& input,
              const float* filter, const Epilogue& epilogue, float* output) {
  if (convolution.window.output_pixels() == 0) return;
  const Convolution turned = with_long_axis_as_height(convolution, input);
  const auto& [batch, depth, height, width] = turned.window;
  const int64_t line = width.output * turned.output_channels;
  const int64_t plane = height.output * line;
  convolve_bands(workspace, turned, input, filter, epilogue,
                 {output, turned.output_channels, line, plane, depth.output * plane});
}

void convolve(Workspace& workspace, const Convolution& convolution, const Image& input,
              const float* filter, const Epilogue& epilogue, const Pixels& output) {
  if (convolution.window.output_pixels() == 0) return;
  convolve_bands(workspace, convolution, input, filter, epilogue, output);
}

}  // namespace trueshape::cpu
