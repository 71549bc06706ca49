#include "core/ops/op_case.h"

#include "core/ops/array/source.h"

namespace trueshape {

std::vector<Tensor> OpCase::make_operands() const {
  std::vector<Tensor> tensors;
  tensors.reserve(operands.size());
  for (const OperandRecipe& recipe : operands) {
    tensors.push_back(recipe.given ? recipe.given
                                   : random_tensor(recipe.dtype, recipe.extents, recipe.low,
                                                   recipe.high, tensors.size()));
  }
  return tensors;
}

std::vector<Tensor> OpCase::inputs_among(const std::vector<Tensor>& tensors) const {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i].is_constant) inputs.push_back(tensors[i]);
  }
  return inputs;
}

Program OpCase::make_program(const std::vector<Tensor>& tensors, bool free_sizes) const {
  const auto build_with_constants = [&](Inputs inputs) {
    Values values;
    auto input = inputs.begin();
    for (size_t i = 0; i < operands.size(); ++i) {
      values.push_back(operands[i].is_constant ? ops::constant(inputs[0].graph(), tensors[i])
                                               : *input++);
    }
    return Values{build(values)};
  };
  return trueshape::make_program(inputs_among(tensors), build_with_constants, free_sizes);
}

std::vector<OpCase>& op_cases() {
  static std::vector<OpCase> cases;
  return cases;
}

OpCases::OpCases(std::vector<OpCase> cases) {
  std::ranges::move(cases, std::back_inserter(op_cases()));
}

}  // namespace trueshape
