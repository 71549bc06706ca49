// What must hold of the gradient of every row of the op table.

#include <gmock/gmock.h>

#include "core/autodiff/gradients.h"
#include "core/base/elements.h"
#include "core/ir/rewrite.h"
#include "core/ops/core.h"
#include "core/ops/op_case.h"
#include "core/ops/routine.h"
#include "engine/cpu/simd_target.h"

namespace trueshape {
namespace {

bool is_real(const Tensor& tensor) { return tensor.dtype() == DType::kFloat32; }

bool is_finite(const Tensor& tensor) {
  return std::ranges::all_of(load_all<double>(tensor), [](double x) { return std::isfinite(x); });
}

// x + step * direction, in `dtype`.
Tensor moved(const Tensor& x, const Tensor& direction, double step, DType dtype) {
  Tensor result(dtype, x.extents());
  for (int64_t i = 0; i < x.size(); ++i) {
    store(result, i, load<double>(x, i) + step * load<double>(direction, i));
  }
  return result;
}

double dot(const Tensor& a, const Tensor& b) {
  double total = 0;
  for (int64_t i = 0; i < a.size(); ++i) total += load<double>(a, i) * load<double>(b, i);
  return total;
}

Tensor noise_like(const Tensor& x, uint64_t seed) {
  return random_tensor(x.dtype(), x.extents(), -1, 1, seed);
}

// Whether the program is made of ops that have gradients, on real numbers.
bool is_differentiable(const Program& program) {
  bool result = true;
  for_each_node(program.graph().main(), [&](Node& node) {
    const auto is_real_valued = [](Value value) { return is_float(value.dtype()); };
    const auto is_complex = [](Value value) { return value.dtype() == DType::kComplex64; };
    const bool is_opaque_work = node.as<ops::Routine>() &&
                                std::ranges::any_of(node.inputs, is_real_valued) &&
                                std::ranges::any_of(node.outputs(), is_real_valued);
    if (is_opaque_work || std::ranges::any_of(node.outputs(), is_complex)) result = false;
  });
  return result;
}

// The rows that map real operands to a real result.
std::vector<OpCase> rows_with_real_operands() {
  std::vector<OpCase> rows = op_cases();
  std::erase_if(rows, [](const OpCase& row) {
    return std::ranges::count(row.operands, DType::kFloat32, &OperandRecipe::dtype) == 0;
  });
  return rows;
}

// Real constants become inputs, but keep their fixed shapes.
OpCase with_changing_weights(const OpCase& row) {
  OpCase changed = row;
  for (OperandRecipe& recipe : changed.operands) {
    recipe.is_constant = recipe.is_constant && recipe.dtype != DType::kFloat32;
  }
  changed.build = [row](Inputs in) {
    Values values(in.begin(), in.end());
    for (size_t i = 0; i < values.size(); ++i) {
      const OperandRecipe& recipe = row.operands[i];
      if (recipe.is_constant) values[i] = ops::reshape(values[i], to_shape(recipe.extents));
    }
    return row.build(values);
  };
  return changed;
}

class GradientTest : public testing::TestWithParam<OpCase> {
 protected:
  void SetUp() override {
    Program program = row_.make_program(operands_);
    if (!is_differentiable(program)) GTEST_SKIP() << "it has no gradient";
    const Tensor result = run_reference(std::move(program), row_.inputs_among(operands_))[0];
    if (!is_real(result) || !is_finite(result)) GTEST_SKIP() << "its result is no real number";
    seed_ = noise_like(result, 100);
  }

  // Gives the gradient of dot(result, seed_) for each real operand, and then the result.
  Program backward(const std::vector<Tensor>& operands, bool free_sizes = false) const {
    Program program = row_.make_program(operands, free_sizes);
    Graph& graph = program.graph();
    const Block forward = graph.main();
    const Value result = forward.results[0];
    const Value seed = ops::cast(ops::constant(graph, seed_), result.dtype());
    Values sources = forward.parameters;
    std::erase_if(sources, [](Value source) { return !is_float(source.dtype()); });
    Values found = autodiff::gradients(forward, forward.results,
                                       Values{ops::reshape(seed, result.shape())}, sources);
    for (const Fault& fault : graph.faults()) ADD_FAILURE() << fault.finding.message;
    for (size_t i = 0; i < found.size(); ++i) {
      if (!found[i]) found[i] = ops::zeros_like(sources[i]);
      EXPECT_EQ(found[i].shape(), sources[i].shape());
    }
    found.push_back(result);
    graph.main().results = found;
    return program;
  }

  double objective(const std::vector<Tensor>& operands) const {
    return dot(run_reference(row_.make_program(operands), row_.inputs_among(operands))[0], seed_);
  }

  OpCase row_ = with_changing_weights(GetParam());
  std::vector<Tensor> operands_ = row_.make_operands();
  Tensor seed_;
};

TEST_P(GradientTest, MatchesFiniteDifferences) {
  constexpr double kStep = 1e-7;
  // Double precision allows so short a step, and a nudge moves round numbers off their kinks.
  std::vector<size_t> reals;
  for (size_t i = 0; i < operands_.size(); ++i) {
    if (is_real(operands_[i])) {
      operands_[i] = moved(operands_[i], noise_like(operands_[i], 200 + i), 1e-3, DType::kFloat64);
    }
    if (is_float(operands_[i].dtype())) reals.push_back(i);
  }
  const std::vector<Tensor> gradients =
      run_reference(backward(operands_), row_.inputs_among(operands_));
  for (size_t i = 0; i < reals.size(); ++i) {
    const Tensor& x = operands_[reals[i]];
    const Tensor direction = noise_like(x, 300 + i);
    const auto objective_at = [&](double step) {
      std::vector<Tensor> operands = operands_;
      operands[reals[i]] = moved(x, direction, step, x.dtype());
      return objective(operands);
    };
    const double slope = (objective_at(kStep) - objective_at(-kStep)) / (2 * kStep);
    EXPECT_NEAR(dot(gradients[i], direction), slope, 1e-5 * (1 + std::abs(slope)))
        << "operand " << reals[i];
  }
}

TEST_P(GradientTest, TunedEqualsReferenceOnEverySimdTarget) {
  const std::vector<Tensor> inputs = row_.inputs_among(operands_);
  const std::vector<Tensor> expected = run_reference(backward(operands_), inputs);
  const auto expect_same = [&](bool free_sizes, std::string_view where) {
    const std::vector<Tensor> tuned = run_tuned(backward(operands_, free_sizes), inputs);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_LE(relative_error(tuned[i], expected[i]), row_.tolerance) << where << ", output " << i;
    }
  };
  expect_same(true, "with free sizes");
  for (const cpu::SimdTarget target : cpu::supported_simd_targets()) {
    const cpu::ScopedSimdTarget chosen(target);
    expect_same(false, name_of(target));
  }
}

INSTANTIATE_TEST_SUITE_P(Table, GradientTest, testing::ValuesIn(rows_with_real_operands()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace trueshape
