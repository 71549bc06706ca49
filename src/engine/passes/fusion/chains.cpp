#include "engine/passes/fusion/chains.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/ops/array/slice.h"
#include "engine/cpu/elementwise.h"
#include "engine/passes/fusion/formulas.h"
#include "engine/passes/tuned/single_ops.h"

namespace trueshape::passes {
namespace {

using cpu::Formula;

bool has_room_for(const Chains::Chain& chain, const Node& node, int most_tensors) {
  // At worst, each node takes two steps and all its operands but one are new.
  int64_t inputs = 1;
  int64_t numbers = 0;
  const auto count = [&](const Node& member) {
    inputs += std::ssize(member.inputs) - 1;
    numbers += std::ranges::count_if(member.inputs, [](Value input) {
      return std::isfinite(constant_number(input).value_or(NAN));
    });
  };
  count(node);
  for (const Node* member : chain) count(*member);
  return inputs <= Formula::kMaxInputs && inputs - numbers <= most_tensors &&
         2 * (chain.size() + 1) < Formula::kMaxSteps;
}

// Whether a formula can read the slice without a copy, as it can one gate of a recurrent cell.
bool is_readable_in_place(const ops::Slice& slice, Value result) {
  return result.dtype() == DType::kFloat32 && result.rank() > 0 &&
         result.dim(-1).bounds().low > 1 && slice.region.step.back() == 1;
}

// For each input, the part of it that is read, or nothing for the whole.
using Parts = std::vector<std::optional<ops::Region>>;

cpu::Strided strided_input(const Evaluation& call, int index,
                           const std::optional<ops::Region>& part) {
  const Tensor& tensor = call.input(index);
  const int rank = call.output().rank();
  cpu::Strided input = cpu::Strided::broadcast(tensor.data<float>(), tensor.extents(), rank);
  for (int axis = 0; part && axis < tensor.rank(); ++axis) {
    int64_t& stride = input.strides[rank - tensor.rank() + axis];
    input.data += call.resolve(part->begin[axis]) * stride;
    stride *= call.resolve(part->size[axis]) == 1 ? 0 : part->step[axis];
  }
  return input;
}

Value build_chain(const CompiledFormula& compiled, const Parts& parts, Value result) {
  Values inputs = values_of(compiled.inputs);
  TunedOp op("Elementwise",
             [parts, formula = compiled.formula](Evaluation& call, cpu::Workspace& workspace) {
               std::array<cpu::Strided, Formula::kMaxInputs> strided;
               for (int i = 0; i < formula.inputs; ++i)
                 strided[i] = strided_input(call, i, parts[i]);
               run_elementwise(workspace, formula, call.output().extents(),
                               std::span(strided).first(formula.inputs), floats_out(call));
             });
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = converted(inputs[i], DType::kFloat32);
    if (!parts[i] && inputs[i].shape() == result.shape()) op.overwritable |= uint64_t{1} << i;
  }
  op.type = {DType::kFloat32, result.shape()};
  return converted(result.graph().add(std::move(op), std::move(inputs)).output(), result.dtype());
}

}  // namespace

Chains::Chains(Fusion& fusion, int most_tensors)
    : fusion_(fusion), chain_of_(fusion.value_count(), kNone) {
  for (Node* node : fusion.nodes() | std::views::reverse) {
    const Value value = node->output();
    if (!fusion.is_free(*node) || !fits_in_formula(*node) || value.rank() > cpu::kMaxRank) continue;
    int index = sole_reader_index(value);
    if (index == kNone || chains_[index][0]->output().shape() != value.shape() ||
        !has_room_for(chains_[index], *node, most_tensors)) {
      index = static_cast<int>(chains_.size());
      chains_.emplace_back();
    }
    chains_[index].push_back(node);
    chain_of_[value.id()] = index;
    fusion.take(*node);
  }
  for (Chain& chain : chains_) std::ranges::reverse(chain);
}

int Chains::sole_reader_index(Value value) const {
  const auto chain_of = [&](Use use) {
    return use && use.node->output_count() > 0 ? chain_of_[use.node->first_value] : kNone;
  };
  const std::vector<Use>& uses = fusion_.uses().of(value);
  const int index = uses.empty() ? kNone : chain_of(uses[0]);
  return std::ranges::all_of(uses, [&](Use use) { return chain_of(use) == index; }) ? index : kNone;
}

Chains::Chain* Chains::sole_reader(Value value) {
  const int index = sole_reader_index(value);
  return index == kNone || chains_[index].empty() ? nullptr : &chains_[index];
}

void Chains::fuse_remaining() {
  for (const Chain& chain : chains_) {
    if (chain.empty()) continue;
    CompiledFormula compiled = compile_formula(chain);
    Parts parts;
    for (Use& input : compiled.inputs) {
      const Value value = input.value();
      const auto* slice = made_by<ops::Slice>(value);
      parts.emplace_back();
      if (!slice || !fusion_.is_free(value.node()) || !is_readable_in_place(*slice, value))
        continue;
      parts.back() = slice->region;
      input = {&value.node(), 0};
    }
    const Value result = chain.back()->output();
    fusion_.replace(result, *chain.back(), [=] { return build_chain(compiled, parts, result); });
  }
}

}  // namespace trueshape::passes
