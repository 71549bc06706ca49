#include "core/ops/array/coordinates.h"

#include <algorithm>

#include "core/base/elements.h"
#include "core/base/tensor_access.h"
#include "core/ops/core.h"
#include "core/ops/static_size.h"

namespace trueshape::ops {
namespace {

// A table with its addressed axes merged into one, and the positions along that axis.
struct Rows {
  Value table;
  Value positions;
};

Rows as_rows(Value table, Value coordinates) {
  require_min_rank(coordinates, 1, "the indices");
  const int64_t depth = constant_size(coordinates, -1, "the indices");
  if (depth > table.rank()) {
    fail(Code::kShapeMismatch, "{} has too few axes for {} indices", table.shape(), depth);
  }
  const Shape addressed(table.shape().begin(), table.shape().begin() + depth);
  Shape rows = {product(addressed)};
  rows.insert(rows.end(), table.shape().begin() + depth, table.shape().end());
  return {reshape(table, std::move(rows)), flat_index(coordinates, addressed)};
}

}  // namespace

std::string FlatIndex::settings() const { return fmt::format("sizes={}", sizes); }

Types FlatIndex::infer(Graph& graph, Inputs in) const {
  require_integer(in[0], "the indices");
  graph.require_equal(in[0].dim(-1), std::ssize(sizes), "{0} coordinates do not address {1} axes");
  return {{DType::kInt64, Shape(in[0].shape().begin(), in[0].shape().end() - 1)}};
}

void FlatIndex::evaluate(Evaluation& call) const {
  const Extents extents = call.resolve(sizes);
  int64_t next = 0;
  for (int64_t& position : call.output().mutable_values<int64_t>()) {
    position = 0;
    for (const int64_t extent : extents) {
      const auto coordinate = load<int64_t>(call.input(), next++);
      require_index(coordinate, extent);
      position = position * extent + coordinate;
    }
  }
}

Types Where::infer(Graph& graph, Inputs in) const {
  if (in[0].dtype() != DType::kBool) {
    fail(Code::kInvalidOp, "the condition must be bool, not {}", in[0].dtype());
  }
  const Dim count = graph.fresh_size({0, product(in[0].shape()).bounds().high});
  return {{DType::kInt64, Shape{count, in[0].rank()}}};
}

void Where::evaluate(Evaluation& call) const {
  const Tensor& x = call.input();
  const std::span<const uint8_t> truths = x.values<uint8_t>();
  const int64_t count = x.size() - std::ranges::count(truths, 0);
  call.output() = TensorAccess::uninitialized(DType::kInt64, {count, x.rank()});
  auto* row = call.output().mutable_data<int64_t>();
  for (int64_t position = 0; position < x.size(); ++position) {
    if (truths[position] == 0) continue;
    int64_t rest = position;
    for (int axis = x.rank() - 1; axis >= 0; --axis) {
      row[axis] = rest % x.extent(axis);
      rest /= x.extent(axis);
    }
    row += x.rank();
  }
}

Value flat_index(Value coordinates, Shape sizes) {
  return coordinates.graph().add(FlatIndex(std::move(sizes)), {coordinates}).output();
}

Value unravel(Value positions, const Shape& sizes) {
  Values coordinates(sizes.size());
  for (size_t axis = sizes.size(); axis-- > 0;) {
    const Value size = size_scalar(positions.graph(), sizes[axis], positions.dtype());
    coordinates[axis] = binary(Binary::Function::kFloorMod, positions, size);
    positions = positions / size;
  }
  return stack(std::move(coordinates), -1);
}

Value where(Value x) { return x.graph().add(Where(), {cast(x, DType::kBool)}).output(); }

Value gather_nd(Value table, Value coordinates) {
  const Rows rows = as_rows(table, coordinates);
  return gather(rows.table, rows.positions);
}

Value scatter_nd(Scatter::Function function, Value table, Value coordinates, Value updates) {
  const Rows rows = as_rows(table, coordinates);
  return reshape(scatter(function, rows.table, rows.positions, updates), table.shape());
}

}  // namespace trueshape::ops
