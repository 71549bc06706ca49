#include "core/ops/math/reduce.h"

#include <array>
#include <cmath>
#include <limits>

#include "core/base/elements.h"
#include "core/ir/demands.h"
#include "core/ops/array/sizes.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/logic.h"
#include "core/ops/math/unary.h"
#include "core/ops/strided.h"

namespace trueshape::ops {
namespace {

using Fold = Reduce::Function;

// The highest or lowest value of `dtype`, which is the minimum or maximum of no elements.
template <class T>
T extreme_of(DType dtype, bool highest) {
  if constexpr (std::integral<T>) {
    const size_t bits = size_of(dtype) * 8 - (is_unsigned(dtype) ? 0 : 1);
    const uint64_t top = std::numeric_limits<uint64_t>::max() >> (64 - bits);
    return static_cast<T>(highest ? top : is_unsigned(dtype) ? 0 : ~top);
  } else {
    return (highest ? 1 : -1) * std::numeric_limits<double>::infinity();
  }
}

template <class T>
T neutral_element(Fold function, DType dtype) {
  if (function == Fold::kMin || function == Fold::kMax) {
    return extreme_of<T>(dtype, function == Fold::kMin);
  }
  return T(function == Fold::kProduct || function == Fold::kAll ? 1 : 0);
}

template <class T>
T fold(Fold function, T total, T x) {
  // Unsigned, so that overflow wraps as it does in TensorFlow.
  using Wrapping = std::conditional_t<std::integral<T>, uint64_t, T>;
  if (function <= Fold::kMean) return Wrapping(total) + Wrapping(x);
  if (function == Fold::kProduct) return Wrapping(total) * Wrapping(x);
  if constexpr (std::totally_ordered<T>) {
    const bool wants_larger = function == Fold::kMax || function == Fold::kAny;
    if (std::isnan(x) || (wants_larger ? x > total : x < total)) return x;
  }
  return total;
}

// The binary function that applies this reduction to two sizes.
std::optional<Binary::Function> pairwise(Fold function) {
  switch (function) {
    case Fold::kSum:
      return Binary::Function::kAdd;
    case Fold::kProduct:
      return Binary::Function::kMul;
    case Fold::kMin:
    case Fold::kAll:
      return Binary::Function::kMin;
    case Fold::kMax:
    case Fold::kAny:
      return Binary::Function::kMax;
    default:
      return std::nullopt;
  }
}

// For each element, the product of the others. Zeros are counted, since they cannot be divided out.
Value product_of_others(Value x, const Axes& axes) {
  const Value is_zero = cast(equal(x, 0), x.dtype());
  const Value factors = x + is_zero;
  const Value no_other_is_zero = equal(sum(is_zero, axes, true), is_zero);
  return select(no_other_is_zero, reduce(Fold::kProduct, factors, axes, true) / factors, 0);
}

Value arg_extreme(bool largest, Value x, int64_t axis) {
  return x.graph().add(ArgExtreme(largest, x.resolve_axis(axis)), {x}).output();
}

}  // namespace

std::string_view Reduce::name() const {
  static constexpr std::array<std::string_view, 7> kNames = {
      "Sum", "Mean", "Product", "ReduceMin", "ReduceMax", "All", "Any"};
  return kNames[static_cast<size_t>(function)];
}

std::string Reduce::settings() const { return fmt::format("axes={}", axes); }

Types Reduce::infer(Graph&, Inputs in) const {
  const DType dtype = in[0].dtype();
  const bool accepted = function >= Fold::kAll
                            ? dtype == DType::kBool
                            : is_float(dtype) || is_integer(dtype) ||
                                  (dtype == DType::kComplex64 && function <= Fold::kProduct);
  if (!accepted) fail(Code::kInvalidOp, "{} is not defined for {}", name(), dtype);
  Shape shape = in[0].shape();
  for (const int64_t axis : axes) shape[axis] = 1;
  return {{dtype, std::move(shape)}};
}

void Reduce::evaluate(Evaluation& call) const {
  const Tensor& x = call.input();
  Tensor& result = call.output();
  with_wide_type(x.dtype(), [&]<class T>() {
    std::vector<T> totals(result.size(), neutral_element<T>(function, x.dtype()));
    for_each_broadcast(x, {&result}, [&](int64_t i, const int64_t* at) {
      totals[at[0]] = fold(function, totals[at[0]], load<T>(x, i));
    });
    if (function == Fold::kMean && (x.size() > 0 || !std::integral<T>)) {
      const int64_t count = x.size() / std::max<int64_t>(result.size(), 1);
      for (T& total : totals) total /= static_cast<T>(count);
    }
    store_all(result, totals);
  });
}

Values Reduce::gradient(Node& node, Inputs output_gradients) const {
  const Value x = node.inputs[0];
  const Value dy = output_gradients[0];
  if (function == Fold::kSum) return {broadcast_to(dy, x.shape())};
  if (function == Fold::kMean) return {broadcast_to(dy / count_along(x, axes), x.shape())};
  if (function == Fold::kProduct) return {dy * product_of_others(x, axes)};
  // As in TensorFlow, elements that tie for the extreme share the gradient equally.
  const Value is_extreme = cast(equal(x, node.output()), x.dtype());
  return {is_extreme * (dy / sum(is_extreme, axes, true))};
}

std::optional<Elements> Reduce::elements(const Node& node) const {
  const std::optional<Elements> parts = node.inputs[0].elements();
  const std::optional<Binary::Function> combine = pairwise(function);
  if (!parts || parts->empty() || !combine || product(*node.output_info[0].type.shape) != 1) {
    return std::nullopt;
  }
  std::optional<Element> total = parts->front();
  for (const std::optional<Element>& part : std::span(*parts).subspan(1)) {
    if (!total || !part) return std::nullopt;
    total = combine_sizes(*combine, *total, *part, node.inputs[0].dtype());
  }
  return Elements{total};
}

void SumTo::evaluate(Evaluation& call) const { Reduce(Fold::kSum, {}).evaluate(call); }

std::string ArgExtreme::settings() const { return fmt::format("axis={}", axis); }

Types ArgExtreme::infer(Graph& graph, Inputs in) const {
  if (in[0].dtype() > DType::kBool) {
    fail(Code::kInvalidOp, "{} is not defined for {}", name(), in[0].dtype());
  }
  graph.require_at_least(in[0].dim(axis), 1, "an axis of size {0} has no element to choose");
  Shape shape = in[0].shape();
  shape.erase(shape.begin() + axis);
  return {{DType::kInt64, std::move(shape)}};
}

void ArgExtreme::evaluate(Evaluation& call) const {
  const Tensor& x = call.input();
  const AroundAxis around(x.extents(), axis);
  with_real_type(x.dtype(), [&]<class T>() {
    for (int64_t lane = 0; lane < around.lane_count(); ++lane) {
      // Starting from the opposite extreme, as TensorFlow does, means that NaN is never chosen.
      T best = extreme_of<T>(x.dtype(), !largest);
      int64_t best_index = 0;
      for (int64_t i = 0; i < around.length; ++i) {
        const T value = load<T>(x, around.at(lane, i));
        if (largest ? value > best : value < best) std::tie(best, best_index) = std::pair(value, i);
      }
      call.output().mutable_data<int64_t>()[lane] = best_index;
    }
  });
}

Value reduce(Fold function, Value x, const Axes& axes, bool keep_axes) {
  Axes folded;
  for (const int64_t axis : axes) folded.push_back(x.resolve_axis(axis));
  if (folded.empty()) return x;
  std::ranges::sort(folded);
  folded.erase(std::ranges::unique(folded).begin(), folded.end());
  const Value result = x.graph().add(Reduce(function, folded), {x}).output();
  return keep_axes ? result : squeeze(result, folded);
}

Value count_along(Value x, const Axes& axes) {
  Dim count = 1;
  for (const int64_t axis : axes) count = count * x.dim(axis);
  return cast(size_scalar(x.graph(), count, DType::kInt64), x.dtype());
}

Value sum_to(Value x, const Shape& shape) {
  const int added = x.rank() - static_cast<int>(shape.size());
  if (added < 0) fail(Code::kShapeMismatch, "{} is no broadcast of {}", x.shape(), shape);
  Axes stretched;
  bool is_certain = true;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim size = axis < added ? 1 : shape[axis - added];
    if (size == x.dim(axis)) continue;
    x.graph().require({size, Condition::Relation::kBroadcastsTo, x.dim(axis)},
                      "a size of {1} is no broadcast of {0}");
    if (size == 1) stretched.push_back(axis);
    is_certain = is_certain && size.is_constant();
  }
  if (!is_certain) return x.graph().add(SumTo(shape), {x}).output();
  return reshape(sum(x, stretched, true), shape);
}

Value argmax(Value x, int64_t axis) { return arg_extreme(true, x, axis); }
Value argmin(Value x, int64_t axis) { return arg_extreme(false, x, axis); }

}  // namespace trueshape::ops
