#include "core/ops/math/linear_algebra.h"

#include <algorithm>
#include <cmath>

#include "core/base/elements.h"
#include "core/base/integers.h"
#include "core/ir/demands.h"
#include "core/ops/routine.h"

namespace trueshape::ops {
namespace {

struct Matrix {
  double* elements;
  int64_t columns;

  double* operator[](int64_t row) const { return elements + row * columns; }
};

// A tensor's matrices, to be changed in double precision.
class Matrices {
 public:
  explicit Matrices(const Tensor& tensor) : like_(tensor), values_(load_all<double>(tensor)) {}

  Extents leading_axes() const { return {like_.extents().begin(), like_.extents().end() - 2}; }
  int64_t count() const { return element_count(leading_axes()); }
  Matrix operator[](int64_t i) {
    return {values_.data() + i * like_.extent(-2) * like_.extent(-1), like_.extent(-1)};
  }
  Tensor tensor() const { return make_floats(like_.dtype(), like_.extents(), values_); }

 private:
  Tensor like_;
  std::vector<double> values_;
};

void subtract_row(Matrix m, int64_t target, int64_t source, double factor) {
  for (int64_t column = 0; column < m.columns; ++column)
    m[target][column] -= factor * m[source][column];
}

// Gaussian elimination with partial pivoting, which `right` undergoes too. Returns the sign of the
// permutation.
double make_triangular(Matrix a, Matrix right) {
  double sign = 1;
  for (int64_t k = 0; k < a.columns; ++k) {
    int64_t pivot = k;
    for (int64_t row = k + 1; row < a.columns; ++row) {
      if (std::abs(a[row][k]) > std::abs(a[pivot][k])) pivot = row;
    }
    if (pivot != k) {
      for (const Matrix m : {a, right}) std::swap_ranges(m[k], m[k + 1], m[pivot]);
      sign = -sign;
    }
    for (int64_t row = k + 1; row < a.columns && a[k][k] != 0; ++row) {
      const double factor = a[row][k] / a[k][k];
      for (const Matrix m : {a, right}) subtract_row(m, row, k, factor);
    }
  }
  return sign;
}

void substitute_backwards(Matrix upper, Matrix right) {
  for (int64_t k = upper.columns - 1; k >= 0; --k) {
    if (upper[k][k] == 0) fail(Code::kInvalidOp, "a matrix has no inverse");
    for (double& x : std::span(right[k], right.columns)) x /= upper[k][k];
    for (int64_t row = 0; row < k; ++row) subtract_row(right, row, k, upper[row][k]);
  }
}

void factor_in_place(Matrix a) {
  bool is_positive = true;
  for (int64_t row = 0; row < a.columns; ++row) {
    for (int64_t column = 0; column <= row; ++column) {
      double rest = a[row][column];
      for (int64_t k = 0; k < column; ++k) rest -= a[row][k] * a[column][k];
      a[row][column] = column == row ? std::sqrt(rest) : rest / a[column][column];
    }
    is_positive = is_positive && a[row][row] > 0;
    std::fill(a[row] + row + 1, a[row + 1], 0);
  }
  for (int64_t row = 0; row < a.columns && !is_positive; ++row) std::fill_n(a[row], row + 1, NAN);
}

Shape leading_axes(Value x) { return {x.shape().begin(), x.shape().end() - 2}; }

void require_square(Value matrix) {
  if (matrix.dtype() == DType::kComplex64)
    fail(Code::kUnsupportedOp, "factoring a complex matrix is not supported");
  require_float(matrix, "the matrix");
  require_min_rank(matrix, 2, "the matrix");
  matrix.graph().require_equal(matrix.dim(-2), matrix.dim(-1),
                               "a matrix of {0} by {1} is not square");
}

}  // namespace

Value solve(Value matrix, Value right) {
  require_square(matrix);
  require_rank(right, matrix.rank(), "the right side");
  require_same_shape(matrix.graph(), leading_axes(matrix), leading_axes(right));
  matrix.graph().require_equal(matrix.dim(-1), right.dim(-2),
                               "the matrix has {0} rows but the right side {1}");
  const Values operands = {matrix, right};
  return routine("Solve", operands, require_same_dtype(operands), right.shape(),
                 [](const Tensors& in) {
                   Matrices a(in[0]);
                   Matrices x(in[1]);
                   for (int64_t i = 0; in[1].size() > 0 && i < a.count(); ++i) {
                     make_triangular(a[i], x[i]);
                     substitute_backwards(a[i], x[i]);
                   }
                   return x.tensor();
                 });
}

Determinant determinant(Value matrix) {
  require_square(matrix);
  const Types types(2, {matrix.dtype(), leading_axes(matrix)});
  const Values parts = routine("Determinant", {matrix}, types, [](const Tensors& in) {
    Matrices a(in[0]);
    Tensors results = {Tensor(in[0].dtype(), a.leading_axes()),
                       Tensor(in[0].dtype(), a.leading_axes())};
    for (int64_t i = 0; i < a.count(); ++i) {
      double sign = make_triangular(a[i], {nullptr, 0});
      double logarithm = 0;
      for (int64_t k = 0; k < a[i].columns; ++k) {
        const double pivot = a[i][k][k];
        sign *= pivot == 0 ? 0 : std::copysign(1.0, pivot);
        logarithm += std::log(std::abs(pivot));
      }
      store(results[0], i, sign);
      store(results[1], i, logarithm);
    }
    return results;
  });
  return {parts[0], parts[1]};
}

Value cholesky(Value matrix) {
  require_square(matrix);
  return routine("Cholesky", {matrix}, matrix.dtype(), matrix.shape(), [](const Tensors& in) {
    Matrices a(in[0]);
    for (int64_t i = 0; in[0].size() > 0 && i < a.count(); ++i) factor_in_place(a[i]);
    return a.tensor();
  });
}

}  // namespace trueshape::ops
