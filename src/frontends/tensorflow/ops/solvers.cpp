// Inverses, determinants and linear systems.
#include "core/ops/core.h"
#include "core/ops/math/linear_algebra.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

Value oriented(const OpCall& call, Value matrix) {
  require_min_rank(matrix, 2, "the matrix");
  return call.flag("adjoint") ? ops::move_axis(matrix, -1, -2) : matrix;
}

Value invert(const OpCall& call) {
  const Value matrix = oriented(call, call[0]);
  const Value identity = ops::cast(ops::equal(distance_below_diagonal(matrix), 0), matrix.dtype());
  return ops::solve(matrix, ops::broadcast_to(identity, matrix.shape()));
}

// Unlike MatrixSolve, it broadcasts the leading axes.
Value solve_triangular(const OpCall& call) {
  for (const Value x : {call[0], call[1]}) require_min_rank(x, 2, "each operand");
  const Shape batch =
      broadcast_shapes(call.graph(), part_of(call[0].shape(), 0, call[0].rank() - 2),
                       part_of(call[1].shape(), 0, call[1].rank() - 2));
  const auto stretched = [&](Value x) {
    return ops::broadcast_to(x, joined({batch, part_of(x.shape(), x.rank() - 2)}));
  };
  const Value below = distance_below_diagonal(call[0]);
  const Value triangle =
      ops::select(ops::greater_equal(call.flag("lower", true) ? below : -below, 0), call[0], 0);
  return ops::solve(stretched(oriented(call, triangle)), stretched(call[1]));
}

Value determinant(const OpCall& call) {
  // The logarithm would lose digits in a short type.
  const Value matrix = is_float(call[0].dtype()) ? ops::cast(call[0], DType::kFloat64) : call[0];
  const auto [sign, logarithm] = ops::determinant(matrix);
  return ops::cast(sign * ops::exp(logarithm), call[0].dtype());
}

Values log_determinant(const OpCall& call) {
  const auto [sign, logarithm] = ops::determinant(call[0]);
  return {sign, logarithm};
}

}  // namespace

void add_solver_ops(OpTable& table) {
  table.add("MatrixInverse", invert);
  table.add("MatrixSolve",
            [](const OpCall& call) { return ops::solve(oriented(call, call[0]), call[1]); });
  table.add("MatrixTriangularSolve", solve_triangular);
  table.add("MatrixDeterminant", determinant);
  table.add("LogMatrixDeterminant", log_determinant);
  table.add("Cholesky", [](const OpCall& call) { return ops::cholesky(call[0]); });
}

}  // namespace trueshape::tensorflow
