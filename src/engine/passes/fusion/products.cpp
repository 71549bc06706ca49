#include "engine/passes/fusion/products.h"

#include "core/ops/math/matmul.h"
#include "engine/cpu/matmul.h"
#include "engine/passes/fusion/axis_order.h"
#include "engine/passes/tuned/tuned_op.h"

namespace trueshape::passes {
namespace {

struct Product {
  AxisOrder left;
  AxisOrder right;
  AxisOrder out;

  int64_t depth(const Evaluation& call) const { return left.extent(call.input(0), -1); }

  void run(Evaluation& call, cpu::Workspace& workspace) const {
    const Batch batch(out, call.output());
    const auto operands = [&](int64_t index) {
      return cpu::MatMul::Operands{batch.matrix(left, call.input(0), index),
                                   batch.matrix(right, call.input(1), index), batch.result(index)};
    };
    matmul(workspace, {batch.size(), batch.rows(), depth(call), batch.columns()}, operands, {});
  }
};

}  // namespace

void fuse_products(Fusion& fusion) {
  for (Node* node : fusion.nodes()) {
    const auto* matmul = node->as<ops::MatMul>();
    Value result = node->output();
    if (!matmul || !fusion.is_free(*node) || !works_in(*node, DType::kFloat32)) continue;
    fusion.take(*node);
    std::vector<Use> inputs = {{node, 0}, {node, 1}};
    const Product product = {read_through_transpose(fusion, inputs[0], matmul->transpose_a),
                             read_through_transpose(fusion, inputs[1], matmul->transpose_b),
                             write_through_transpose(fusion, result)};
    TunedOp op("MatMul",
               [=](Evaluation& call, cpu::Workspace& workspace) { product.run(call, workspace); });
    op.count_flops = [=](const Evaluation& call) {
      return 2.0 * call.output().size() * product.depth(call);
    };
    fusion.replace(result, *node, [=] { return add_tuned(op, values_of(inputs), result); });
  }
}

}  // namespace trueshape::passes
