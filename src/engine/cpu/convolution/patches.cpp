#include "engine/cpu/convolution/patches.h"

#include <algorithm>

#include "engine/cpu/copy.h"

namespace trueshape::cpu {
namespace {

// Whether the taps of a line lie side by side in memory.
bool has_adjacent_taps(const Axis& width, int64_t groups) {
  return width.dilation == 1 && groups == 1;
}

}  // namespace

bool Patches::can_describe(const Convolution& convolution) {
  const Window& window = convolution.window;
  const bool adjacent = has_adjacent_taps(window.width, convolution.groups);
  return window.taps() / (adjacent ? window.width.kernel : 1) <= kMaxRuns;
}

Patches::Patches(const Convolution& convolution, const Image& input, int64_t band_lines)
    : window_(convolution.window),
      input_(input),
      channels_(convolution.input_channels),
      staged_(needs_staging(convolution, input)),
      line_stride_(channels_ *
                   (staged_ ? window_.width.reach(window_.width.output) : window_.width.input)),
      plane_stride_(line_stride_ *
                    (staged_ ? window_.height.reach(band_lines) : window_.height.input)) {
  list_runs(convolution.groups);
}

void Patches::list_runs(int64_t groups) {
  const auto& [batch, depth, height, width] = window_;
  // Taps that lie side by side in memory make one run.
  const bool joins_taps = has_adjacent_taps(width, groups);
  const bool joins_lines =
      joins_taps && height.dilation == 1 && width.kernel * channels_ == line_stride_;
  run_length_ =
      channels_ / groups * (joins_taps ? width.kernel : 1) * (joins_lines ? height.kernel : 1);
  for (int64_t z = 0; z < depth.kernel; ++z) {
    for (int64_t y = 0; y < (joins_lines ? 1 : height.kernel); ++y) {
      for (int64_t x = 0; x < (joins_taps ? 1 : width.kernel); ++x) {
        runs_[run_count_++] = z * (staged_ ? 1 : depth.dilation) * plane_stride_ +
                              y * height.dilation * line_stride_ + x * width.dilation * channels_;
      }
    }
  }
}

void Patches::copy_pixels(int64_t image, int64_t first, int64_t count, float* to) const {
  int64_t channel = 0;
  for (const Channels& part : input_.parts) {
    copy_rows({part.data + first * part.count, part.count}, count, part.count,
              input_.gate ? input_.gate + image * channels_ + channel : nullptr, to + channel,
              channels_);
    channel += part.count;
  }
}

void Patches::stage_plane(int64_t image, int64_t z, Range lines, float* to) const {
  const auto& [batch, depth, height, width] = window_;
  float* const end = to + height.reach(lines.size()) * line_stride_;
  const Range ys = height.inputs_of(lines);
  const Range xs = width.inputs_of({0, width.output});
  float* filled = to;
  if (z >= 0 && z < depth.input && xs.size() > 0) {
    const bool whole_lines = xs.size() == width.input && width.input * channels_ == line_stride_;
    const int64_t lines_at_once = whole_lines ? ys.size() : 1;
    for (int64_t y = ys.begin; y < ys.end; y += lines_at_once) {
      float* line = to + (y - height.position(lines.begin)) * line_stride_ +
                    (xs.begin + width.padding) * channels_;
      std::fill(filled, line, 0.0F);
      const int64_t first = ((image * depth.input + z) * height.input + y) * width.input + xs.begin;
      copy_pixels(image, first, lines_at_once * xs.size(), line);
      filled = line + lines_at_once * xs.size() * channels_;
    }
  }
  std::fill(filled, end, 0.0F);
}

void Patches::stage(int64_t plane, Range lines, float* scratch) const {
  if (!staged_) return;
  const Axis& depth = window_.depth;
  for (int64_t tap = 0; tap < depth.kernel; ++tap) {
    stage_plane(plane / depth.output, depth.position(plane % depth.output, tap), lines,
                scratch + tap * plane_stride_);
  }
}

Rows Patches::rows(int64_t plane, Range lines, const float* scratch) const {
  const auto& [batch, depth, height, width] = window_;
  const float* data = scratch;
  if (!staged_) {
    const int64_t z = plane / depth.output * depth.input + depth.position(plane % depth.output);
    data = input_.parts[0].data + z * plane_stride_ + height.position(lines.begin) * line_stride_ +
           width.position(0) * channels_;
  }
  return {.data = data,
          .count = lines.size() * width.output,
          .step = width.stride * channels_,
          .run_length = run_length_,
          .runs = std::span(runs_).first(run_count_),
          .line_length = width.output,
          .line_step = height.stride * line_stride_};
}

}  // namespace trueshape::cpu
