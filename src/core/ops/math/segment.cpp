#include "core/ops/math/segment.h"

#include <cmath>
#include <limits>

#include "core/base/elements.h"
#include "core/ops/array/ragged.h"
#include "core/ops/core.h"

namespace trueshape::ops {
namespace {

using Fold = Reduce::Function;

template <class T>
T finite_extreme_of(DType dtype, bool highest) {
  if constexpr (std::is_integral_v<T>) {
    const T top = std::numeric_limits<uint64_t>::max() >>
                  (64 - 8 * size_of(dtype) + (is_unsigned(dtype) ? 0 : 1));
    if (highest) return top;
    return is_unsigned(dtype) ? 0 : ~top;
  } else {
    double top = std::numeric_limits<double>::max();
    if (dtype == DType::kFloat32) top = std::numeric_limits<float>::max();
    if (dtype == DType::kBFloat16) top = 0x1.fep127;
    if (dtype == DType::kFloat16) top = 0x1.ffcp15;
    return highest ? top : -top;
  }
}

template <class T>
T combine(Fold function, T a, T b) {
  // Integers wrap around.
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  if (function == Fold::kSum) return static_cast<Wrapping>(a) + static_cast<Wrapping>(b);
  if constexpr (!std::is_same_v<T, Complex>) {
    if (function == Fold::kMin) return std::min(a, b);
    if (function == Fold::kMax) return std::max(a, b);
  }
  return static_cast<Wrapping>(a) * static_cast<Wrapping>(b);
}

}  // namespace

std::string Segment::settings() const {
  return fmt::format("function={}", Reduce(function, {}).name());
}

Types Segment::infer(Graph& graph, Inputs in) const {
  require_number(in[0], "the data");
  require_indices(in[1], 1, "the segment ids");
  if (in[0].dtype() == DType::kComplex64 && (function == Fold::kMin || function == Fold::kMax)) {
    fail(Code::kInvalidOp, "complex numbers have no order");
  }
  graph.require_equal(in[0].dim(0), in[1].dim(0), "there are {0} rows, but {1} segment ids");
  Shape shape = in[0].shape();
  shape[0] = count;
  return {{in[0].dtype(), std::move(shape)}};
}

void Segment::evaluate(Evaluation& call) const {
  const Tensor& data = call.input(0);
  Tensor& result = call.output();
  const int64_t width = data.size() == 0 ? 0 : data.size() / data.extent(0);
  with_wide_type(data.dtype(), [&]<class T>() {
    T neutral = function == Fold::kProduct ? 1 : 0;
    if (function == Fold::kMin || function == Fold::kMax) {
      neutral = finite_extreme_of<T>(data.dtype(), function == Fold::kMin);
    }
    std::vector<T> totals(result.size(), neutral);
    for (int64_t row = 0; row < data.extent(0); ++row) {
      const auto id = load<int64_t>(call.input(1), row);
      if (id < 0) continue;
      require_index(id, result.extent(0));
      for (int64_t i = 0; i < width; ++i) {
        totals[id * width + i] =
            combine(function, totals[id * width + i], load<T>(data, row * width + i));
      }
    }
    store_all(result, totals);
  });
}

Values Segment::gradient(Node& node, Inputs output_gradients) const {
  const Value data = node.inputs[0];
  const Value ids = node.inputs[1];
  const Value sources = select(less(ids, 0), size_scalar(ids.graph(), count, ids.dtype()), ids);
  const auto spread = [&](Value totals) {
    return gather_or(totals, sources, scalar_like(totals, 0));
  };
  const auto total = [&](Value rows) { return segment(Fold::kSum, rows, ids, count); };
  if (function == Fold::kSum) return {spread(output_gradients[0]), {}};
  if (function == Fold::kProduct) {
    // Each factor's gradient is the product of the others, which is zero if any of them is zero.
    const Value zeros = cast(equal(data, 0), data.dtype());
    const Value others = spread(segment(function, data + zeros, ids, count)) / (data + zeros);
    return {select(equal(spread(total(zeros)), zeros), spread(output_gradients[0]) * others, 0),
            {}};
  }
  const Value winners = cast(equal(data, spread(node.output())), data.dtype());
  return {winners * spread(output_gradients[0] / maximum(total(winners), 1)), {}};
}

Value segment(Fold function, Value data, Value ids, const Dim& count) {
  require_min_rank(data, ids.rank(), "the data");
  const auto inner = data.shape().begin() + ids.rank();
  const Dim rows =
      product(require_same_shape(data.graph(), {data.shape().begin(), inner}, ids.shape()));
  Shape flat(inner, data.shape().end());
  flat.insert(flat.begin(), rows);
  return data.graph()
      .add(Segment(function, count), {reshape(data, flat), reshape(ids, {rows})})
      .output();
}

Value bincount(Value x, Value weights, const Dim& count) {
  Graph& graph = x.graph();
  require_min_rank(x, 1, "the input");
  Shape shape(x.shape().begin(), x.shape().end() - 1);
  const Dim rows = product(shape);
  shape.emplace_back(1);
  const Value width = size_scalar(graph, count, DType::kInt64);
  const Value bins = cast(checked_indices(x, Interval::kUnbounded), DType::kInt64);
  const Value ids = select(less(bins, width),
                           reshape(iota(graph, rows, DType::kInt64), shape) * width + bins, -1);
  shape.back() = count;
  return reshape(segment(Fold::kSum, broadcast_to(weights, x.shape()), ids, rows * count), shape);
}

Value checked_indices(Value indices, const Dim& size) {
  require_integer(indices, "the indices");
  const Value limit = size_scalar(indices.graph(), size, DType::kInt64);
  return routine("CheckIndices", {indices, limit}, indices.dtype(), indices.shape(),
                 [](const Tensors& in) {
                   const auto limit = load<int64_t>(in[1]);
                   for (const int64_t index : load_all<int64_t>(in[0])) {
                     if (index < 0) fail(Code::kIndexRange, "index {} is negative", index);
                     require_index(index, limit);
                   }
                   return in[0].clone();
                 });
}

}  // namespace trueshape::ops
