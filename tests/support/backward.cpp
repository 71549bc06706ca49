#include "support/backward.h"

#include "core/autodiff/gradients.h"
#include "engine/cpu/simd_target.h"
#include "engine/passes/compile.h"

namespace trueshape::ops {
namespace {

Program with_gradients(const std::vector<Tensor>& inputs, const BuildOne& build) {
  return make_program(inputs, [&](Inputs in) {
    const Value y = build(in);
    const Block forward = y.graph().main();
    const Value dy = y * 0.1 + weights(y, *static_extents(y.shape()));
    Values results = autodiff::gradients(forward, Values{y}, Values{dy}, in);
    results.push_back(y);
    return results;
  });
}

void expect_steps(Program program, const std::string& steps) {
  ThreadPool threads(1);
  const Plan plan = compile(std::move(program), threads);
  std::vector<std::string_view> names;
  for (const Step& step : plan.steps) {
    if (step.kind != Step::Kind::kEvaluate) continue;
    names.push_back(step.op->name());
    EXPECT_NE(step.op->purity(), Op::Purity::kPure) << names.back() << " is not tuned";
  }
  EXPECT_THAT(fmt::format("{}", fmt::join(names, " ")), testing::MatchesRegex(steps));
}

}  // namespace

void expect_tuned_backward(const std::vector<Extents>& shapes, const std::string& steps,
                           const BuildOne& build) {
  SCOPED_TRACE(fmt::format("{}", shapes));
  const std::vector<Tensor> inputs = random_inputs(shapes);
  const std::vector<Tensor> expected = run_reference(with_gradients(inputs, build), inputs);
  expect_steps(with_gradients(inputs, build), steps);
  for (const cpu::SimdTarget target : cpu::supported_simd_targets()) {
    const cpu::ScopedSimdTarget chosen(target);
    const std::vector<Tensor> alone = run_tuned(with_gradients(inputs, build), inputs, 1);
    const std::vector<Tensor> shared = run_tuned(with_gradients(inputs, build), inputs, 3);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_LE(relative_error(alone[i], expected[i]), 1e-5) << name_of(target) << ", result " << i;
      EXPECT_EQ(relative_error(shared[i], alone[i]), 0) << name_of(target) << ", result " << i;
    }
  }
}

}  // namespace trueshape::ops
