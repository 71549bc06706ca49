#pragma once

#include <array>

#include "engine/cpu/convolution/convolution.h"

namespace trueshape::cpu {

// A convolution's left operand, a band of output lines at a time. If the image needs padding,
// joining or gating, the part under the band is first staged in scratch memory.
class Patches {
 public:
  static constexpr int64_t kMaxRuns = 1024;

  // Whether a patch has at most kMaxRuns contiguous runs. That does not depend on the image's size.
  static bool can_describe(const Convolution& convolution);

  // No band will have more than `band_lines` lines.
  Patches(const Convolution& convolution, const Image& input, int64_t band_lines);

  static bool needs_staging(const Convolution& convolution, const Image& input) {
    return convolution.window.is_padded() || input.parts.size() > 1 || input.gate != nullptr;
  }
  int64_t scratch_floats() const { return staged_ ? plane_stride_ * window_.depth.kernel : 0; }

  // `plane` counts the output's planes through the whole batch.
  void stage(int64_t plane, Range lines, float* scratch) const;
  Rows rows(int64_t plane, Range lines, const float* scratch) const;

 private:
  void list_runs(int64_t groups);
  void stage_plane(int64_t image, int64_t z, Range lines, float* to) const;
  void copy_pixels(int64_t image, int64_t first, int64_t count, float* to) const;

  Window window_;
  Image input_;
  int64_t channels_;
  bool staged_;
  int64_t line_stride_;
  int64_t plane_stride_;
  int64_t run_length_ = 0;
  int64_t run_count_ = 0;
  std::array<int64_t, kMaxRuns> runs_;
};

}  // namespace trueshape::cpu
