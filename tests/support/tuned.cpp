#include "support/tuned.h"

#include "core/base/integers.h"
#include "engine/cpu/simd_target.h"
#include "engine/passes/compile.h"

namespace trueshape::ops {

std::vector<Tensor> random_inputs(const std::vector<Extents>& shapes) {
  std::vector<Tensor> inputs;
  inputs.reserve(shapes.size());
  for (const Extents& shape : shapes) {
    inputs.push_back(random_tensor(DType::kFloat32, shape, -2, 2, inputs.size()));
  }
  return inputs;
}

Value weights(Value beside, const Extents& extents, double low, double high) {
  const uint64_t seed = element_count(extents) + static_cast<uint64_t>(100 * high);
  return constant(beside.graph(), random_tensor(beside.dtype(), extents, low, high, seed));
}

Value normed(Value x) { return x * weights(x, {channels(x)}, 0.5, 2) + weights(x, {channels(x)}); }

Value conv2d(Value x, int64_t size, int64_t filters, Window window) {
  return conv(x, weights(x, {size, size, channels(x), filters}), {window, window});
}
Value depthwise2d(Value x, int64_t size, Window window, int64_t multiplier) {
  return depthwise_conv(x, weights(x, {size, size, channels(x), multiplier}), {window, window});
}

Program program_of(const std::vector<Tensor>& inputs, const BuildOne& build, bool free_sizes) {
  return make_program(inputs, [&](Inputs in) { return Values{build(in)}; }, free_sizes);
}

std::string steps_of(const std::vector<Tensor>& inputs, const BuildOne& build) {
  ThreadPool threads(1);
  const Plan plan = compile(program_of(inputs, build), threads);
  std::vector<std::string_view> names;
  for (const Step& step : plan.steps) {
    if (step.kind == Step::Kind::kEvaluate) names.push_back(step.op->name());
  }
  return fmt::format("{}", fmt::join(names, " "));
}

void expect_tuned_on(const std::vector<Tensor>& inputs, const std::string& steps,
                     const BuildOne& build, double tolerance) {
  SCOPED_TRACE(fmt::format("{} on {}", steps, inputs[0].extents()));
  const Tensor expected = run_reference(program_of(inputs, build), inputs)[0];
  for (const cpu::SimdTarget target : cpu::supported_simd_targets()) {
    const cpu::ScopedSimdTarget chosen(target);
    SCOPED_TRACE(name_of(target));
    EXPECT_THAT(steps_of(inputs, build), testing::MatchesRegex(steps));
    const Tensor alone = run_tuned(program_of(inputs, build), inputs, 1)[0];
    EXPECT_LE(relative_error(alone, expected), tolerance);
    EXPECT_EQ(relative_error(run_tuned(program_of(inputs, build), inputs, 3)[0], alone), 0);
  }
}

void expect_tuned(const std::vector<Extents>& shapes, const std::string& steps,
                  const BuildOne& build) {
  expect_tuned_on(random_inputs(shapes), steps, build);
}

}  // namespace trueshape::ops
