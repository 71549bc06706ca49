#include "engine/passes/fusion/layer_norms.h"

#include <algorithm>

#include "core/ops/nn/normalize.h"
#include "engine/cpu/normalization.h"
#include "engine/passes/tuned/tuned_op.h"

namespace trueshape::passes {
namespace {

void fuse_layer_norm(Fusion& fusion, Node& node, const ops::Normalize& normalize) {
  const auto first_axis = static_cast<int>(normalize.axes.front());
  const Shape& shape = node.output().shape();
  const Shape row(shape.begin() + first_axis, shape.end());
  std::vector<Use> inputs = {{&node, 0}};
  Value result = node.output();
  fusion.take(node);

  // Absorbs a following op of this kind, and returns its operand's index in `inputs`, or else zero.
  const auto absorb = [&](ops::Binary::Function function) {
    const Use use = fusion.free_use(result);
    if (!use || !is_binary(*use.node, function) || use.node->output().shape() != shape) return 0;
    if (without_leading_ones(use.other().value().shape()) != without_leading_ones(row)) return 0;
    fusion.take(*use.node);
    result = use.node->output();
    inputs.push_back(use.other());
    return static_cast<int>(inputs.size()) - 1;
  };
  const int scale = absorb(ops::Binary::Function::kMul);
  const int offset = absorb(ops::Binary::Function::kAdd);

  const auto epsilon = static_cast<float>(normalize.epsilon);
  TunedOp op("LayerNorm", [=](Evaluation& call, cpu::Workspace& workspace) {
    const Tensor& x = call.input();
    const cpu::LayerNorm norm = {extents_between(x, first_axis, x.rank()), epsilon,
                                 scale != 0 ? floats_in(call, scale) : nullptr,
                                 offset != 0 ? floats_in(call, offset) : nullptr};
    cpu::normalize(workspace, norm, floats_in(call), x.size() / norm.length, floats_out(call));
  });
  op.overwritable = 1;
  fusion.replace(result, node, [=] { return add_tuned(op, values_of(inputs), result); });
}

}  // namespace

void fuse_layer_norms(Fusion& fusion) {
  for (Node* node : fusion.nodes()) {
    const auto* normalize = node->as<ops::Normalize>();
    if (!normalize || !works_in(*node, DType::kFloat32) || normalize->axes.empty()) continue;
    const bool covers_last_axes =
        normalize->axes.front() + std::ssize(normalize->axes) == node->output().rank();
    const bool gives_statistics =
        !fusion.uses().of(node->output(1)).empty() || !fusion.uses().of(node->output(2)).empty();
    if (covers_last_axes && !gives_statistics) fuse_layer_norm(fusion, *node, *normalize);
  }
}

}  // namespace trueshape::passes
