// What must hold of every row of the op table.

#include <gmock/gmock.h>

#include "core/base/elements.h"
#include "core/ops/op_case.h"
#include "engine/cpu/simd_target.h"

namespace trueshape {
namespace {

class OpTest : public testing::TestWithParam<OpCase> {
 protected:
  const OpCase& row_ = GetParam();
  std::vector<Tensor> operands_ = row_.make_operands();
  std::vector<Tensor> inputs_ = row_.inputs_among(operands_);
  Tensor expected_ = run_reference(row_.make_program(operands_), inputs_)[0];
};

TEST_P(OpTest, InferredShapeIsTheComputedOne) {
  ASSERT_EQ(expected_.extents(), row_.shape);
  if (!row_.values.empty()) {
    EXPECT_LE(relative_error(expected_, make_floats(expected_.dtype(), row_.shape, row_.values)),
              1e-6);
  }
  // The same rule on symbols: every size of this plan is evaluated from its expression.
  const Tensor late = run_tuned(row_.make_program(operands_, /*free_sizes=*/true), inputs_)[0];
  EXPECT_LE(relative_error(late, expected_), row_.tolerance);
}

TEST_P(OpTest, TunedEqualsReferenceOnEverySimdTarget) {
  for (const cpu::SimdTarget target : cpu::supported_simd_targets()) {
    const cpu::ScopedSimdTarget chosen(target);
    const Tensor tuned = run_tuned(row_.make_program(operands_), inputs_)[0];
    EXPECT_LE(relative_error(tuned, expected_), row_.tolerance) << name_of(target);
  }
}

INSTANTIATE_TEST_SUITE_P(Table, OpTest, testing::ValuesIn(op_cases()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace trueshape
