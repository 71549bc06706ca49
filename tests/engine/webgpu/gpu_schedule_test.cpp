// What is planned for a GPU. tests/browser runs the shaders.
#include "engine/webgpu/gpu_schedule.h"

#include <set>

#include <gmock/gmock.h>

#include "core/ops/control/control.h"
#include "core/ops/core.h"
#include "engine/webgpu/compile.h"
#include "support/graphs.h"

namespace trueshape::ops {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::SizeIs;

struct Planned {
  explicit Planned(const Build& build, const webgpu::Limits& limits = {})
      : plan(webgpu::compile(make_program(inputs, build), threads, limits, reasons)),
        gpu_schedule(plan) {}

  std::vector<std::string> kernels(bool on_gpu) const {
    std::vector<std::string> names;
    for (const Step& step : plan.steps) {
      if (step.kind == Step::Kind::kEvaluate && (webgpu::dispatch_of(step) != nullptr) == on_gpu)
        names.emplace_back(step.op->name());
    }
    return names;
  }

  std::vector<Tensor> inputs = {Tensor(DType::kFloat32, {4, 8})};
  ThreadPool threads{1};
  webgpu::CpuReasons reasons;
  Plan plan;
  webgpu::GpuSchedule gpu_schedule;
};

Value dense(Value x, int64_t units = 8) {
  const Tensor weights = random_tensor(DType::kFloat32, {x.dim(-1).value(), units}, -1, 1, 0);
  return matmul(x, constant(x.graph(), weights));
}

TEST(GpuSchedule, LayersTakeInTheirChainsAndTurnsWithTwoBuffers) {
  const Planned planned([](Inputs in) {
    Value x = in[0];
    for (int layer = 0; layer < 5; ++layer) x = tanh(dense(x) * 2 + 1);
    return Values{x};
  });
  EXPECT_EQ(planned.kernels(true), std::vector<std::string>(5, "MatMul"));
  EXPECT_THAT(planned.kernels(false), SizeIs(0));
  ASSERT_THAT(planned.gpu_schedule.stages, SizeIs(1));
  EXPECT_THAT(planned.gpu_schedule.stages[0].uploads, SizeIs(1));
  EXPECT_THAT(planned.gpu_schedule.stages[0].downloads, SizeIs(1));
  EXPECT_THAT(planned.gpu_schedule.constants, SizeIs(5));
  EXPECT_THAT(planned.gpu_schedule.buffer_bytes, SizeIs(5 + 2));
}

TEST(GpuSchedule, TheCpuWaitsOnceForSeveralHeads) {
  const Planned planned([](Inputs in) {
    Values picks;
    for (int head = 0; head < 3; ++head) picks.push_back(argmax(dense(in[0]), 1));
    return picks;
  });
  ASSERT_THAT(planned.gpu_schedule.stages, SizeIs(1));
  const std::vector<webgpu::Transfer>& downloads = planned.gpu_schedule.stages[0].downloads;
  ASSERT_THAT(downloads, SizeIs(3));
  EXPECT_THAT(std::set({downloads[0].buffer, downloads[1].buffer, downloads[2].buffer}), SizeIs(3));
}

TEST(GpuSchedule, AValueStaysOnTheGpuWhileTheCpuWorks) {
  const Planned planned([](Inputs in) {
    const Value kept = dense(in[0]);
    return Values{dense(gather(in[0], argmax(kept, 0))) + sum(kept, {0})};
  });
  ASSERT_THAT(planned.gpu_schedule.stages, SizeIs(2));
  EXPECT_THAT(planned.kernels(false), ElementsAre("ArgMax", "Gather"));
  EXPECT_THAT(planned.gpu_schedule.stages[1].uploads, SizeIs(1));
}

TEST(GpuSchedule, WhatNoBufferHoldsStaysOnTheCpu) {
  const Build widen = [](Inputs in) { return Values{dense(dense(in[0]), 100)}; };
  const Planned planned(widen, {.buffer_bytes = 1024});
  EXPECT_THAT(planned.kernels(true), ElementsAre("MatMul"));
  EXPECT_THAT(planned.kernels(false), ElementsAre("Dense"));
  EXPECT_THAT(planned.reasons, Contains(Pair(testing::_, HasSubstr("device's buffers"))));
}

TEST(GpuSchedule, ALoopReadsWhatTheGpuMadeBeforeIt) {
  const Planned planned([](Inputs in) {
    const Value step = dense(in[0]);
    return while_loop(
        {in[0]}, [](const Values& x) { return less(sum(x[0], {0, 1}), 1); },
        [&](const Values& x) { return Values{dense(x[0]) + step}; });
  });
  EXPECT_THAT(planned.kernels(true), ElementsAre("MatMul"));
  EXPECT_THAT(planned.kernels(false), Contains("Dense"));
  ASSERT_THAT(planned.gpu_schedule.stages, SizeIs(1));
  EXPECT_THAT(planned.gpu_schedule.stages[0].downloads, SizeIs(1));
}

}  // namespace
}  // namespace trueshape::ops
