#include "compile/fusion/products.h"

#include <algorithm>

#include "compile/tuned/tuned_op.h"
#include "kernels/loops.h"
#include "kernels/matmul.h"
#include "ops/matmul.h"
#include "ops/movement.h"

namespace trueshape::compiler {
namespace {

// A tensor's axes in the order that the product sees them: batch axes, rows, columns.
class Arrangement {
 public:
  // Axis i, as seen, is axis order[i] of the tensor.
  explicit Arrangement(ops::Axes order) : order_(std::move(order)) {}

  void transpose() { std::swap(order_.back(), order_.end()[-2]); }

  // A negative axis counts from the back; one that the tensor lacks has size one.
  int64_t extent(const Tensor& tensor, int from_back) const {
    return from_back + std::ssize(order_) < 0 ? 1 : tensor.extent(order_.end()[from_back]);
  }
  // Zero along an axis of size one, which may be broadcast.
  int64_t stride(const Tensor& tensor, int from_back) const {
    if (extent(tensor, from_back) == 1) return 0;
    return extents_between(tensor, order_.end()[from_back] + 1, tensor.rank());
  }

 private:
  ops::Axes order_;
};

struct Product {
  Arrangement left;
  Arrangement right;
  Arrangement out;

  kernels::MatMul sizes(const Evaluation& call) const {
    const Tensor& result = call.output();
    const int64_t rows = out.extent(result, -2);
    const int64_t columns = out.extent(result, -1);
    return {result.size() / std::max<int64_t>(rows * columns, 1), rows,
            left.extent(call.input(0), -1), columns};
  }

  void run(Evaluation& call, kernels::Workspace& workspace) const {
    const int rank = call.output().rank();
    // Indexed from the back.
    kernels::Strides extents;
    kernels::Strides a;
    kernels::Strides b;
    kernels::Strides c;
    for (int i = 0; i < rank; ++i) {
      extents[i] = out.extent(call.output(), -1 - i);
      a[i] = left.stride(call.input(0), -1 - i);
      b[i] = right.stride(call.input(1), -1 - i);
      c[i] = out.stride(call.output(), -1 - i);
    }
    const kernels::MatMul::Operands first = {{floats_in(call, 0), a[1], a[0]},
                                             {floats_in(call, 1), b[1], b[0]},
                                             {floats_out(call), c[1]}};
    const auto operands = [&](int64_t index) {
      kernels::MatMul::Operands product = first;
      for (int i = 2; i < rank; index /= extents[i++]) {
        product.left.data += index % extents[i] * a[i];
        product.right.data += index % extents[i] * b[i];
        product.out.data += index % extents[i] * c[i];
      }
      return product;
    };
    matmul(workspace, sizes(call), operands, {});
  }
};

// Moves `input` back past the transpose that makes it, if there is one to take.
Arrangement read_through_transpose(Fusion& fusion, Use& input, bool transposed) {
  Arrangement arrangement(ops::axis_range(0, input.value().rank()));
  Node* source = fusion.free_source(input);
  if (const auto* transpose = source ? source->as<ops::Transpose>() : nullptr) {
    arrangement = Arrangement(transpose->order);
    input = {source, 0};
    fusion.take(*source);
  }
  if (transposed) arrangement.transpose();
  return arrangement;
}

// Moves `result` on past the transpose that reads it, if that leaves the columns side by side.
Arrangement write_through_transpose(Fusion& fusion, Value& result) {
  ops::Axes order = ops::axis_range(0, result.rank());
  const Use use = fusion.free_use(result);
  const auto* transpose = use ? use.node->as<ops::Transpose>() : nullptr;
  if (transpose && transpose->order.back() == order.back()) {
    for (int axis = 0; axis < result.rank(); ++axis) order[transpose->order[axis]] = axis;
    result = use.node->output();
    fusion.take(*use.node);
  }
  return Arrangement(order);
}

}  // namespace

void fuse_products(Fusion& fusion) {
  for (Node* node : fusion.nodes()) {
    const auto* matmul = node->as<ops::MatMul>();
    Value result = node->output();
    if (!matmul || !fusion.is_free(*node) || !works_in(*node, DType::kFloat32) ||
        result.rank() > kernels::kMaxRank)
      continue;
    fusion.take(*node);
    std::vector<Use> inputs = {{node, 0}, {node, 1}};
    const Product product = {read_through_transpose(fusion, inputs[0], matmul->transpose_a),
                             read_through_transpose(fusion, inputs[1], matmul->transpose_b),
                             write_through_transpose(fusion, result)};
    TunedOp op("MatMul", [=](Evaluation& call, kernels::Workspace& workspace) {
      product.run(call, workspace);
    });
    op.count_flops = [=](const Evaluation& call) {
      return 2.0 * call.output().size() * product.sizes(call).depth;
    };
    fusion.replace(result, *node, [=] { return add_tuned(op, values_of(inputs), result); });
  }
}

}  // namespace trueshape::compiler
