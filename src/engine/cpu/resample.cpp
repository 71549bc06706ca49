#include "engine/cpu/resample.h"

#include "core/base/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/resample.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

// Computes `outputs` along an axis whose items are `size` floats each.
void blend(const ResampleTaps& samples, Range outputs, int64_t size, const float* from, float* to) {
  const int64_t taps = samples.taps;
  for (int64_t output = outputs.begin; output < outputs.end; ++output, to += size) {
    const int64_t* indices = &samples.indices[output * taps];
    const float* weights = &samples.weights[output * taps];
    for_each_vector(size, [&](int64_t i, auto lanes) HWY_ATTR {
      Vector sum = lanes.load(from + indices[0] * size + i) * splat(weights[0]);
      for (int64_t tap = 1; tap < taps; ++tap) {
        sum = multiply_add(lanes.load(from + indices[tap] * size + i), splat(weights[tap]), sum);
      }
      lanes.store(sum, to + i);
    });
  }
}

// Computes a whole line. `from` must be readable for one vector beyond its end. A pixel shorter
// than a vector is stored as a whole vector while there is room, and the next overwrites the
// excess.
void blend_pixels(const ResampleTaps& samples, int64_t size, const float* from, float* to) {
  const int64_t taps = samples.taps;
  const int64_t count = samples.output();
  const int64_t quick = size < kLanes ? std::max<int64_t>(count - kLanes / size, 0) : 0;
  const int64_t* index = samples.indices.data();
  const float* weight = samples.weights.data();
  for (int64_t pixel = 0; pixel < quick; ++pixel, to += size) {
    Vector sum = AllLanes::load(from + *index++ * size) * splat(*weight++);
    for (int64_t tap = 1; tap < taps; ++tap)
      sum = multiply_add(AllLanes::load(from + *index++ * size), splat(*weight++), sum);
    AllLanes::store(sum, to);
  }
  blend(samples, {quick, count}, size, from, to);
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {

void resample(Workspace& workspace, int64_t batch, const ResampleTaps& height,
              const ResampleTaps& width, int64_t channels, const float* input, float* output) {
  const int64_t lines = batch * height.output();
  const int64_t input_line = width.input * channels;
  const Cycles cost =
      4.0 * lines * (width.input + width.output()) * ceil_div(channels, kLineFloats);
  const int64_t tasks = workspace.tasks_for(cost);
  workspace.run(tasks, cost, input_line + kLineFloats, [&](int64_t task, Scratch& scratch) {
    const Range part = Range::part(lines, task, tasks);
    for (int64_t line = part.begin; line < part.end; ++line) {
      const int64_t y = line % height.output();
      const float* image = input + line / height.output() * height.input * input_line;
      TRUESHAPE_DISPATCH(blend)(height, {y, y + 1}, input_line, image, scratch.data);
      TRUESHAPE_DISPATCH(blend_pixels)(width, channels, scratch.data,
                                       output + line * width.output() * channels);
    }
  });
}

}  // namespace trueshape::cpu
#endif
