#include "engine/passes/recurrence/fuse.h"

#include <array>

#include "core/base/integers.h"
#include "core/base/tensor_access.h"
#include "core/ir/rewrite.h"
#include "core/ops/array/source.h"
#include "core/ops/control/scan.h"
#include "core/ops/math/unary.h"
#include "engine/passes/matching.h"
#include "engine/passes/recurrence/program.h"

namespace trueshape::passes {
namespace {

using Weights = RecurrenceProgram::Weights;

constexpr size_t kMostBuffers = 64;

int64_t floats_of(const Weights& weights) {
  return round_up(weights.layout.size(), cpu::kLineFloats);
}

void pack(cpu::Workspace& workspace, const Weights& weights, const Tensor& matrix, float* packed) {
  const cpu::View stored = {matrix.data<float>(), matrix.extent(-1)};
  pack(workspace, weights.layout, weights.is_transposed ? stored.transposed() : stored, nullptr,
       packed);
}

struct FusedScan final : Op {
  std::string_view name() const override { return "Recurrence"; }
  Types infer(Graph&, Inputs) const override { return types; }
  Purity purity() const override { return Purity::kVolatile; }
  double flops(const Evaluation&) const override { return 2 * program.recurrence.products(); }

  void evaluate(Evaluation& call) const override {
    cpu::Workspace& workspace = *call.environment().workspace;
    int64_t floats = program.temporary_floats;
    for (const Weights& weights : program.weights) floats += floats_of(weights);
    std::array<float*, kMostBuffers> buffers = {
        reinterpret_cast<float*>(call.environment().scratch(floats * sizeof(float)))};
    float** const inputs = &buffers[1 + call.output_count()];
    for (int i = 0; i < call.output_count(); ++i)
      buffers[1 + i] = call.output(i).mutable_data<float>();
    for (int i = 0; i < call.input_count(); ++i)
      inputs[i] = const_cast<float*>(call.input(i).data<float>());
    float* packed = buffers[0] + program.temporary_floats;
    for (const Weights& weights : program.weights) {
      pack(workspace, weights, call.input(weights.input), packed);
      inputs[weights.input] = std::exchange(packed, packed + floats_of(weights));
    }
    run(workspace, program.recurrence, buffers);
  }

  Types types;
  RecurrenceProgram program;  // with only those weights that change
};

std::optional<Values> fuse(Node& node, cpu::Workspace& workspace) {
  const std::optional<GatedStep> step =
      node.as<ops::Scan>() && is_replaceable(node) ? split_into_gates(node) : std::nullopt;
  if (!step) return std::nullopt;
  FusedScan op;
  op.types = node.as<ops::Scan>()->types;
  op.program = write_program(node, *step);
  Values inputs = op.program.inputs;
  if (1 + op.types.size() + inputs.size() > kMostBuffers) return std::nullopt;

  for (const Weights& weights : std::exchange(op.program.weights, {})) {
    Value& input = inputs[weights.input];
    if (!input.is_constant()) {
      op.program.weights.push_back(weights);
      continue;
    }
    Tensor packed = TensorAccess::uninitialized(DType::kFloat32, {floats_of(weights)});
    pack(workspace, weights, input.constant(), packed.mutable_data<float>());
    input = ops::constant(*node.graph, std::move(packed));
  }
  for (Value& input : inputs) input = ops::cast(input, DType::kFloat32);
  return node.graph->add(std::move(op), std::move(inputs)).outputs();
}

}  // namespace

void fuse_recurrences(Graph& graph, cpu::Workspace& workspace) {
  if (rewrite(graph, [&](Node& node) { return fuse(node, workspace); })) remove_dead_nodes(graph);
}

}  // namespace trueshape::passes
