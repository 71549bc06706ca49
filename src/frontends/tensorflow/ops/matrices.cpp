// Products of matrices, and their bands and diagonals.
#include <algorithm>

#include "core/ops/array/scatter.h"
#include "core/ops/core.h"
#include "core/ops/math/einsum.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

Value multiply_matrices(const OpCall& call) {
  const Value a = with_rank(call[0], 2, call[1].type().dtype);
  require_rank(call[1], 2, "the right matrix");
  return ops::matmul(a, call[1], call.flag("transpose_a"), call.flag("transpose_b"));
}

// The op's sparsity attributes are only hints, and either matrix may be bfloat16.
Value multiply_sparse(const OpCall& call) {
  const Value a = ops::cast(call[0], DType::kFloat32);
  return multiply_matrices(call.as("MatMul", {a, ops::cast(call[1], DType::kFloat32)}));
}

Value multiply_batches(const OpCall& call) {
  const auto operand = [&](int index, std::string_view adjoint) {
    Value x = call[index];
    require_min_rank(x, 2, "each operand");
    if (call.has("Tout")) x = ops::cast(x, call.dtype("Tout"));
    const bool conjugates = call.flag(adjoint) && x.dtype() == DType::kComplex64;
    return conjugates ? ops::unary(ops::Unary::Function::kConjugate, x) : x;
  };
  const Value a = operand(0, "adj_x");
  const Value b = operand(1, "adj_y");
  if (call.op() == "BatchMatMul") {
    require_same_shape(call.graph(), part_of(a.shape(), 0, a.rank() - 2),
                       part_of(b.shape(), 0, b.rank() - 2));
  }
  return ops::matmul(a, b, call.flag("adj_x"), call.flag("adj_y"));
}

Value band_part(const OpCall& call) {
  Graph& graph = call.graph();
  const Value x = call[0];
  require_min_rank(x, 2, "the input");
  // A negative count keeps the whole triangle.
  const auto reach = [&](Value operand, const Dim& size) {
    const Dim count = integer_operand(operand, "a number of diagonals");
    graph.require_at_least(size, count, "a matrix of size {0} has not {1} diagonals on one side");
    return ops::size_scalar(graph, if_negative(count, size, count));
  };
  const Value below = distance_below_diagonal(x);
  const Value above_bottom = ops::less_equal(below, reach(call[1], x.dim(-2)));
  const Value in_band =
      ops::logical_and(above_bottom, ops::less_equal(-below, reach(call[2], x.dim(-1))));
  return ops::select(in_band, x, ops::zero(graph, x.dtype()));
}

// The diagonals `lowest` to `highest` of matrices, which are packed as rows, the highest first.
class Band {
 public:
  // `k` is the index of the operand that names one diagonal or a range. The first versions of the
  // ops lack that operand.
  Band(const OpCall& call, int k)
      : align_(
            call.op().ends_with("V3")
                ? choice_of(call, "align", {"RIGHT_LEFT", "LEFT_RIGHT", "RIGHT_RIGHT", "LEFT_LEFT"})
                : 3) {
    if (k >= call.input_count()) return;
    const std::vector<int64_t> ends = constant_integers(call[k], "the diagonals");
    constexpr int64_t kFarthest = 1 << 14;
    if (ends.empty() || ends.size() > 2 || ends.front() > ends.back() ||
        ends.front() < -kFarthest || ends.back() > kFarthest) {
      fail(Code::kInvalidOp, "{} is no range of diagonals", ends);
    }
    lowest_ = ends.front();
    highest_ = ends.back();
  }

  void require_within(Value x) const {
    require_min_rank(x, 2, "the input");
    constexpr const char* kTooFew = "a matrix has {0} diagonals on a side that needs {1}";
    if (lowest_ < 0) x.graph().require_at_least(x.dim(-2) - 1, -lowest_, kTooFew);
    if (highest_ > 0) x.graph().require_at_least(x.dim(-1) - 1, highest_, kTooFew);
  }

  Value read(Value x, Value filler) const {
    require_within(x);
    const Value flat = flatten(x);
    Values rows;
    for (int64_t k = highest_; k >= lowest_; --k) {
      const Value diagonal = ops::gather(flat, positions(x, k), -1);
      Shape before(diagonal.rank());
      Shape after(diagonal.rank());
      (is_right_aligned(k) ? before : after).back() = longest(x) - diagonal.dim(-1);
      rows.push_back(ops::pad(diagonal, before, after, filler));
    }
    return is_single() ? rows[0] : ops::stack(rows, -2);
  }

  Value write(Value x, Value packed) const {
    Value flat = flatten(x);
    const Shape count = is_single() ? Shape() : Shape{highest_ - lowest_ + 1};
    require_same_shape(x.graph(), packed.shape(),
                       joined({part_of(x.shape(), 0, x.rank() - 2), count, {longest(x)}}));
    for (int64_t k = highest_; k >= lowest_; --k) {
      const Value places = positions(x, k);
      const Value row = is_single() ? packed : ops::take(packed, -2, highest_ - k);
      const Value diagonal =
          ops::narrow(row, -1, is_right_aligned(k) ? longest(x) - places.dim(0) : 0, places.dim(0));
      flat = ops::scatter(ops::Scatter::Function::kReplace, flat, places, diagonal, -1);
    }
    return ops::reshape(flat, x.shape());
  }

  // The shape of the matrices that hold `packed`. A size of -1 means the smallest size that fits.
  Shape unpacked_shape(Value packed, const Dim& rows, const Dim& columns) const {
    const int batch_rank = packed.rank() - (is_single() ? 1 : 2);
    require_min_rank(packed, is_single() ? 1 : 2, "the diagonals");
    packed.graph().require_at_least(min(rows, columns), -1, "a size cannot be {0}");
    const Dim least_rows = packed.dim(-1) - std::min<int64_t>(highest_, 0);
    const Dim least_columns = packed.dim(-1) + std::max<int64_t>(lowest_, 0);
    // With neither size given, the matrices are square.
    const Dim side = if_negative(max(rows, columns), max(least_rows, least_columns), 0);
    return joined({part_of(packed.shape(), 0, batch_rank),
                   {if_negative(rows, max(side, least_rows), rows),
                    if_negative(columns, max(side, least_columns), columns)}});
  }

 private:
  bool is_single() const { return lowest_ == highest_; }
  bool is_right_aligned(int64_t k) const {
    return align_ == 2 || (align_ == 0 && k > 0) || (align_ == 1 && k < 0);
  }

  Dim longest(Value x) const {
    return min(x.dim(-2) + std::min<int64_t>(highest_, 0),
               x.dim(-1) - std::max<int64_t>(lowest_, 0));
  }

  static Value flatten(Value x) {
    return ops::reshape(x, joined({part_of(x.shape(), 0, x.rank() - 2), {x.dim(-2) * x.dim(-1)}}));
  }

  // Where the elements of diagonal `k` lie in a flattened matrix.
  static Value positions(Value x, int64_t k) {
    Graph& graph = x.graph();

    const Dim length = k > 0 ? min(x.dim(-2), x.dim(-1) - k) : min(x.dim(-2) + k, x.dim(-1));
    const Value steps = ops::iota(graph, max(length, 0)) * ops::size_scalar(graph, x.dim(-1) + 1);
    return steps + ops::size_scalar(graph, k > 0 ? k : x.dim(-1) * -k);
  }

  int align_;
  int64_t lowest_ = 0;
  int64_t highest_ = 0;
};

Value filler_operand(const OpCall& call) {
  return call.input_count() > 1 ? scalar_operand(call[-1], "the value to pad with")
                                : ops::zero(call.graph(), call[0].dtype());
}

Value from_diagonals(const OpCall& call) {
  const Band band(call, 1);
  const auto size = [&](int index) {
    return call.input_count() > 1 ? integer_operand(call[index], "a size") : -1;
  };
  const Dim rows = size(2);
  const Shape shape = band.unpacked_shape(call[0], rows, size(3));
  return band.write(ops::broadcast_to(filler_operand(call), shape), call[0]);
}

Value set_diagonals(const OpCall& call) {
  const Band band(call, 2);
  band.require_within(call[0]);
  return band.write(call[0], call[1]);
}

Value diagonal_tensor(const OpCall& call) {
  const Value x = call[0];
  require_min_rank(x, 1, "the diagonal");
  const Value matrix =
      expand_op(call.graph(), "MatrixDiag", {ops::reshape(x, {product(x.shape())})})[0];
  return ops::reshape(matrix, joined({x.shape(), x.shape()}));
}

Value diagonal_of_tensor(const OpCall& call) {
  const Value x = call[0];
  require_min_rank(x, 2, "the input");
  const Shape half = require_same_shape(call.graph(), part_of(x.shape(), 0, x.rank() / 2),
                                        part_of(x.shape(), x.rank() / 2));
  const Value matrix = ops::reshape(x, {product(half), product(half)});
  return ops::reshape(expand_op(call.graph(), "MatrixDiagPart", {matrix})[0], half);
}

}  // namespace

void add_matrix_ops(OpTable& table) {
  table.add("MatMul", multiply_matrices);
  table.add("SparseMatMul", multiply_sparse);
  table.add("BatchMatMul BatchMatMulV2 BatchMatMulV3", multiply_batches);
  table.add("Einsum",
            [](const OpCall& call) { return ops::einsum(call.text("equation"), call.inputs()); });
  table.add("MatrixBandPart", band_part);
  table.add("MatrixDiag MatrixDiagV2 MatrixDiagV3", from_diagonals);
  table.add("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3",
            [](const OpCall& call) { return Band(call, 1).read(call[0], filler_operand(call)); });
  table.add("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", set_diagonals);
  table.add("Diag", diagonal_tensor);
  table.add("DiagPart", diagonal_of_tensor);
}

}  // namespace trueshape::tensorflow
