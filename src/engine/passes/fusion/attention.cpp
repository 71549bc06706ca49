#include "engine/passes/fusion/attention.h"

#include "core/ops/math/matmul.h"
#include "core/ops/nn/normalize.h"
#include "engine/cpu/attention.h"
#include "engine/passes/fusion/axis_order.h"
#include "engine/passes/fusion/formulas.h"
#include "engine/passes/tuned/tuned_op.h"

namespace trueshape::passes {
namespace {

struct Match {
  Node* scores = nullptr;
  std::vector<Node*> chain;
  Node* softmax = nullptr;
  Node* mix = nullptr;
};

bool is_batched_product(const Node& node) {
  return node.as<ops::MatMul>() != nullptr && works_in(node, DType::kFloat32) &&
         node.inputs[1].rank() > 2 && !node.inputs[1].is_constant();
}

std::optional<Match> match_from(const Fusion& fusion, Node& scores) {
  // The operands of this many nodes always fit in one formula.
  constexpr size_t kMostNodes = 5;
  Match match = {&scores};
  Use use = fusion.free_use(scores.output());
  for (; use && fits_in_formula(*use.node); use = fusion.free_use(use.node->output())) {
    const Value value = use.node->output();
    if (value.shape() != scores.output().shape() || match.chain.size() == kMostNodes)
      return std::nullopt;
    match.chain.push_back(use.node);
  }
  const auto* softmax = use ? use.node->as<ops::Softmax>() : nullptr;
  if (!softmax || softmax->logarithmic) return std::nullopt;
  match.softmax = use.node;
  use = fusion.free_use(use.node->output());
  if (!use || use.index != 0 || !is_batched_product(*use.node) ||
      use.node->as<ops::MatMul>()->transpose_a)
    return std::nullopt;
  match.mix = use.node;
  return match;
}

// Its inputs are the queries, the keys, the values, and then the formula's other operands.
struct FusedAttention {
  std::vector<AxisOrder> inputs;
  AxisOrder out;
  cpu::Formula formula;

  cpu::Attention sizes(const Evaluation& call) const {
    const Batch batch(out, call.output());
    return {batch.size(),
            batch.rows(),
            inputs[1].extent(call.input(1), -1),
            inputs[0].extent(call.input(0), -1),
            batch.columns(),
            formula.steps.empty() ? nullptr : &formula};
  }

  void run(Evaluation& call, cpu::Workspace& workspace) const {
    const Batch batch(out, call.output());
    attend(workspace, sizes(call), [&](int64_t index) {
      const auto matrix = [&](int input) {
        return batch.matrix(inputs[input], call.input(input), index);
      };
      cpu::Attention::Head head = {matrix(0), matrix(1), matrix(2), batch.result(index)};
      for (int input = 3; input < call.input_count(); ++input)
        head.operands[input - 3] = matrix(input);
      return head;
    });
  }
};

void replace(Fusion& fusion, const Match& match) {
  for (const Node* node : match.chain) fusion.take(*node);
  for (const Node* node : {match.scores, match.softmax, match.mix}) fusion.take(*node);
  const ops::MatMul& scores = *match.scores->as<ops::MatMul>();
  std::vector<Use> inputs = {{match.scores, 0}, {match.scores, 1}, {match.mix, 1}};
  Value result = match.mix->output();
  FusedAttention fused = {
      {read_through_transpose(fusion, inputs[0], scores.transpose_a),
       read_through_transpose(fusion, inputs[1], scores.transpose_b),
       read_through_transpose(fusion, inputs[2], match.mix->as<ops::MatMul>()->transpose_b)},
      write_through_transpose(fusion, result)};
  if (!match.chain.empty()) {
    const CompiledFormula compiled =
        compile_formula(match.chain, fusion.uses().only(match.scores->output()));
    fused.formula = compiled.formula;
    for (const Use operand : std::span(compiled.inputs).subspan(1)) {
      inputs.push_back(operand);
      fused.inputs.emplace_back(ops::axis_range(0, operand.value().rank()));
    }
  }
  TunedOp op("Attention",
             [=](Evaluation& call, cpu::Workspace& workspace) { fused.run(call, workspace); });
  op.count_flops = [=](const Evaluation& call) { return 2 * fused.sizes(call).products(); };
  fusion.replace(result, *match.softmax, [=] {
    Values values = values_of(inputs);
    for (Value& value : values) value = converted(value, DType::kFloat32);
    return add_tuned(op, std::move(values), result);
  });
}

}  // namespace

void fuse_attention(Fusion& fusion) {
  for (Node* node : fusion.nodes()) {
    if (!fusion.is_free(*node) || !is_batched_product(*node)) continue;
    if (const std::optional<Match> match = match_from(fusion, *node)) replace(fusion, *match);
  }
}

}  // namespace trueshape::passes
