#include "core/ops/math/matmul.h"

#include <array>

#include "core/base/elements.h"
#include "core/ir/demands.h"
#include "core/ops/array/movement.h"
#include "core/ops/strided.h"

namespace trueshape::ops {
namespace {

Shape batch_axes(Value x) { return {x.shape().begin(), x.shape().end() - 2}; }

// All the rows of a stack of matrices, as one matrix.
Value as_matrix(Value x) {
  return reshape(x, {product(std::span(x.shape()).first(x.rank() - 1)), x.dim(-1)});
}

// How an operand is read over the index space [..., m, n, k]. `free_axis` is that of m or n.
Layout operand_layout(const Tensor& x, int rank, int free_axis, bool free_is_last) {
  Layout layout = broadcast_layout(x.extents(), rank);
  const int64_t free_stride = layout.strides[rank - (free_is_last ? 1 : 2)];
  const int64_t summed_stride = layout.strides[rank - (free_is_last ? 2 : 1)];
  layout.strides[rank - 2] = layout.strides[rank - 1] = 0;
  layout.strides[free_axis] = free_stride;
  layout.strides.push_back(summed_stride);
  return layout;
}

}  // namespace

std::string MatMul::settings() const {
  return fmt::format("transpose_a={}, transpose_b={}", transpose_a, transpose_b);
}

Types MatMul::infer(Graph& graph, Inputs in) const {
  const Value a = in[0];
  const Value b = in[1];
  require_number(a, "a matrix");
  require_min_rank(a, 2, "the left matrix");
  require_min_rank(b, 2, "the right matrix");
  graph.require_equal(a.dim(transpose_a ? -2 : -1), b.dim(transpose_b ? -1 : -2),
                      "it is given {0} features but takes {1}");
  Shape shape = broadcast_shapes(graph, batch_axes(a), batch_axes(b));
  shape.push_back(a.dim(transpose_a ? -1 : -2));
  shape.push_back(b.dim(transpose_b ? -2 : -1));
  return {{require_same_dtype(in), std::move(shape)}};
}

void MatMul::evaluate(Evaluation& call) const {
  Tensor& result = call.output();
  const int rank = result.rank();
  const int64_t depth = call.input(0).extent(transpose_a ? -2 : -1);
  const std::array layouts = {operand_layout(call.input(0), rank, rank - 2, transpose_a),
                              operand_layout(call.input(1), rank, rank - 1, !transpose_b)};
  const int64_t a_step = layouts[0].strides.back();
  const int64_t b_step = layouts[1].strides.back();
  with_wide_type(result.dtype(), [&]<class Wide>() {
    // Unsigned, so that overflow wraps as it does in TensorFlow.
    using T = std::conditional_t<std::integral<Wide>, uint64_t, Wide>;
    const std::vector<T> a = load_all<T>(call.input(0));
    const std::vector<T> b = load_all<T>(call.input(1));
    int64_t index = 0;
    for_each_offset(result.extents(), layouts, [&](const int64_t* at) {
      T total{};
      for (int64_t k = 0; k < depth; ++k) total += a[at[0] + k * a_step] * b[at[1] + k * b_step];
      store(result, index++, total);
    });
  });
}

Values MatMul::gradient(Node& node, Inputs output_gradients) const {
  Value a = node.inputs[0];
  const Value b = node.inputs[1];
  Value dy = output_gradients[0];
  const Value da =
      transpose_a ? matmul(b, dy, transpose_b, true) : matmul(dy, b, false, !transpose_b);
  // If the whole batch shares `b`, its gradient is one long product instead of a sum of many.
  if (b.rank() == 2 && !transpose_a) {
    a = as_matrix(a);
    dy = as_matrix(dy);
  }
  return {da, transpose_b ? matmul(dy, a, true, transpose_a) : matmul(a, dy, !transpose_a, false)};
}

double MatMul::flops(const Evaluation& call) const {
  return 2.0 * call.output().size() * call.input(0).extent(transpose_a ? -2 : -1);
}

Value matmul(Value a, Value b, bool transpose_a, bool transpose_b) {
  return a.graph().add(MatMul(transpose_a, transpose_b), {a, b}).output();
}

}  // namespace trueshape::ops
