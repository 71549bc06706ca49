#include "engine/cpu/convolution/transposed_convolution.h"

#include <numeric>

#include "core/base/integers.h"
#include "engine/cpu/convolution/patches.h"

namespace trueshape::cpu {
namespace {

// Along one axis, the written positions p with (p + padding) % stride == remainder.
struct Phase {
  Axis axis;  // of the ordinary convolution that computes them
  int64_t first_position;
  int64_t last_tap = 0;  // its filter is this tap and those before it, `tap_step` apart
  int64_t tap_step;

  Phase(const Axis& forward, int64_t remainder)
      : first_position(floor_mod(remainder - forward.padding, forward.stride)),
        tap_step(forward.stride / std::gcd(forward.stride, forward.dilation)) {
    axis = {.input = forward.output,
            .output = ceil_div(forward.input - first_position, forward.stride),
            .kernel = 0,
            .dilation = forward.dilation * tap_step / forward.stride};
    for (int64_t tap = 0; tap < forward.kernel; ++tap) {
      if (tap * forward.dilation % forward.stride != remainder) continue;
      ++axis.kernel;
      last_tap = tap;
    }
    axis.padding =
        (last_tap * forward.dilation - first_position - forward.padding) / forward.stride;
  }

  int64_t forward_tap(int64_t tap) const { return last_tap - tap * tap_step; }
};

struct Phases {
  Phase depth;
  Phase height;
  Phase width;
  Convolution convolution;
  int64_t filter_offset;
};

// Returns the size of all the packed filters.
int64_t for_each_phase(const Convolution& forward, FunctionRef<void(const Phases&)> body) {
  const auto& [batch, depth, height, width] = forward.window;
  int64_t offset = 0;
  for (int64_t z = 0; z < depth.stride; ++z) {
    for (int64_t y = 0; y < height.stride; ++y) {
      for (int64_t x = 0; x < width.stride; ++x) {
        Phases phases = {Phase(depth, z), Phase(height, y), Phase(width, x), {}, offset};
        phases.convolution = {{batch, phases.depth.axis, phases.height.axis, phases.width.axis},
                              forward.output_channels,
                              forward.input_channels};
        body(phases);
        offset += phases.convolution.layout().size();
      }
    }
  }
  return offset;
}

// Where the filter is smaller than the stride, some outputs receive no tap at all.
void write_epilogue_alone(const Convolution& phase, const Epilogue& epilogue, const Pixels& out) {
  const auto& [batch, depth, height, width] = phase.window;
  const PanelLayout layout = phase.layout();
  for (int64_t line = 0; line < batch * depth.output * height.output; ++line) {
    const int64_t plane = line / height.output;
    const Region region = {out.data + plane / depth.output * out.image_stride +
                               plane % depth.output * out.plane_stride +
                               line % height.output * out.line_stride,
                           out.pixel_stride};
    for (int64_t panel = 0; panel < layout.panels(); ++panel) {
      const Range columns = layout.place(panel).columns;
      multiply({.count = width.output}, {.columns = columns.size()}, epilogue,
               region.at(0, columns.begin));
    }
  }
}

}  // namespace

bool can_transpose(const Convolution& forward) {
  constexpr int64_t kLongestStride = 64;
  const auto& [batch, depth, height, width] = forward.window;
  return forward.groups == 1 && forward.window.taps() <= Patches::kMaxRuns &&
         std::max({depth.stride, height.stride, width.stride}) <= kLongestStride;
}

int64_t transposed_filter_size(const Convolution& forward) {
  return for_each_phase(forward, [](const Phases&) {});
}

void pack_transposed_filter(Workspace& workspace, const Convolution& forward, const float* filter,
                            const float* scales, float* packed) {
  const int64_t read = forward.output_channels;
  const int64_t written = forward.input_channels;
  for_each_phase(forward, [&](const Phases& phases) {
    const Window& window = phases.convolution.window;
    const PanelLayout layout = phases.convolution.layout();
    workspace.run(window.taps() * layout.panels(), layout.size(), 0, [&](int64_t task, Scratch&) {
      const int64_t tap = task % window.taps();
      const int64_t line = tap / window.width.kernel;
      const int64_t z = phases.depth.forward_tap(line / window.height.kernel);
      const int64_t y = phases.height.forward_tap(line % window.height.kernel);
      const int64_t x = phases.width.forward_tap(tap % window.width.kernel);
      const int64_t from = (z * forward.window.height.kernel + y) * forward.window.width.kernel + x;
      const PanelLayout::Place place = layout.place(task / window.taps());
      const View source = {filter + from * written * read, 1, read};
      pack_panel(source.at(0, place.columns.begin), read, place.columns.size(),
                 scales ? scales + place.columns.begin : nullptr,
                 packed + phases.filter_offset + place.offset + tap * read * place.step,
                 place.step);
    });
  });
}

void convolve_transposed(Workspace& workspace, const Convolution& forward, const Image& input,
                         const float* packed, const Epilogue& epilogue, float* output) {
  const Window& window = forward.window;
  const int64_t pixel = forward.input_channels;
  const int64_t line = window.width.input * pixel;
  const int64_t plane = window.height.input * line;
  for_each_phase(forward, [&](const Phases& phases) {
    if (phases.convolution.window.output_pixels() == 0) return;
    const Pixels out = {output + phases.depth.first_position * plane +
                            phases.height.first_position * line +
                            phases.width.first_position * pixel,
                        window.width.stride * pixel, window.height.stride * line,
                        window.depth.stride * plane, window.depth.input * plane};
    if (phases.convolution.window.taps() == 0) {
      write_epilogue_alone(phases.convolution, epilogue, out);
    } else {
      convolve(workspace, phases.convolution, input, packed + phases.filter_offset, epilogue, out);
    }
  });
}

}  // namespace trueshape::cpu
