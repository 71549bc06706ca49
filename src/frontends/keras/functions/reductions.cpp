// Functions that reduce, accumulate or sort along axes.
#include <cmath>

#include "core/ops/array/sort.h"
#include "core/ops/math/cumulative.h"
#include "frontends/keras/functions/function_table.h"
#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

using namespace ops;
using Fold = Reduce::Function;

constexpr std::string_view kParameters =
    "x axis|axes|dim|dimension|reduction_indices keepdims|keep_dims";

// A reduction that keeps the reduced axes, with size 1.
using Statistic = Value (*)(const FunctionCall& call, Value x, const Axes& axes);

Value without_folded(const FunctionCall& call, Value y, const Axes& axes) {
  return call.config.flag("keepdims") ? y : squeeze(y, axes);
}

FunctionTable::Expansion reduction(Statistic statistic) {
  return [statistic](const FunctionCall& call) {
    const Value x = call["x"];
    const Axes axes = call.axes(x);
    return without_folded(call, statistic(call, x, axes), axes);
  };
}

// NumPy sums booleans and narrow integers as int32.
Value summable(const FunctionCall& call, Value x) {
  const bool widens = call.is_keras_op() && !is_float(x.dtype()) && size_of(x.dtype()) < 4;
  return cast(x, call.result_dtype(widens ? DType::kInt32 : x.dtype()));
}

template <Fold kFold>
Value total(const FunctionCall& call, Value x, const Axes& axes) {
  return reduce(kFold, summable(call, x), axes, true);
}

template <Fold kFold>
Value truth(const FunctionCall& /*call*/, Value x, const Axes& axes) {
  return reduce(kFold, cast(x, DType::kBool), axes, true);
}

template <Fold kFold>
Value extreme(const FunctionCall& call, Value x, const Axes& axes) {
  const Value y = reduce(kFold, x, axes, true);
  if (!call.has("initial")) return y;
  const Value initial = call.tensor("initial", x.dtype());
  return kFold == Fold::kMax ? maximum(y, initial) : minimum(y, initial);
}

Value spread(const FunctionCall& call, Value x, const Axes& axes) {
  return extreme<Fold::kMax>(call, x, axes) - extreme<Fold::kMin>(call, x, axes);
}

Value average(const FunctionCall& call, Value x, const Axes& axes) {
  if (call.is_keras_op()) x = as_floats(x);
  if (!call.has("weights")) return mean(x, axes, true);
  Value weights = call.tensor("weights", x.dtype());
  if (weights.rank() != x.rank()) weights = reshape(weights, ones_except(x, axes));
  return sum(x * weights, axes, true) / sum(weights, axes, true);
}

Value variance(const FunctionCall& /*call*/, Value x, const Axes& axes) {
  x = as_floats(x);
  return mean(square(x - mean(x, axes, true)), axes, true);
}

Value deviation(const FunctionCall& call, Value x, const Axes& axes) {
  return sqrt(variance(call, x, axes));
}

Value log_sum_exp(const FunctionCall& /*call*/, Value x, const Axes& axes) {
  const Value peak = stop_gradient(reduce(Fold::kMax, x, axes, true));
  const Value shift = select(less(abs(peak), INFINITY), peak, 0);
  return log(sum(exp(x - shift), axes, true)) + shift;
}

Value count_nonzero(const FunctionCall& call, Value x, const Axes& axes) {
  const DType dtype = call.is_keras_op() ? DType::kInt32 : DType::kInt64;
  return sum(cast(not_equal(x, zero(call.graph(), x.dtype())), dtype), axes, true);
}

Value norm_of_order(Value x, const Axes& axes, double order) {
  if (order == 2) return sqrt(sum(square(x), axes, true));
  if (order == 1) return sum(abs(x), axes, true);
  if (order == 0) return sum(cast(not_equal(x, 0), x.dtype()), axes, true);
  if (std::isinf(order)) return reduce(order > 0 ? Fold::kMax : Fold::kMin, abs(x), axes, true);
  return pow(sum(pow(abs(x), scalar_like(x, order)), axes, true), scalar_like(x, 1 / order));
}

// The only matrix norm that is supported is the Frobenius norm.
Value norm(const FunctionCall& call, Value x, const Axes& axes) {
  const Json& order = call.config["ord"];
  if (order.is_null() || order == Json("euclidean") || order == Json("fro")) {
    return norm_of_order(as_floats(x), axes, 2);
  }
  if (axes.size() > 1 && (call.has("axis") || call.is_keras_op())) call.config.reject("ord");
  return norm_of_order(as_floats(x), axes, call.config.number("ord"));
}

// Interpolates between the two nearest of the sorted elements.
Value quantile(const FunctionCall& call, Value x, const Axes& axes) {
  if (call.config.text("method", "linear") != "linear") call.config.reject("method");
  Axes order = other_axes(x, axes);
  Shape shape = sizes_along(x, order);
  const Shape folded = ones_except(x, order);
  const Dim count = product(sizes_along(x, axes));
  for (const int64_t axis : resolve_axes(axes, x.rank())) order.push_back(axis);
  shape.push_back(count);
  const Value sorted = sort(reshape(transpose(as_floats(x), order), shape)).values;
  const Value place =
      size_scalar(call.graph(), count - 1, sorted.dtype()) * call.config.number("q", 0.5);
  const Value low = gather(sorted, cast(floor(place), DType::kInt32), -1);
  const Value high = gather(sorted, cast(ceil(place), DType::kInt32), -1);
  return reshape(low + (high - low) * (place - floor(place)), folded);
}

Result moments(const FunctionCall& call) {
  const Value x = call["x"];
  const Axes axes = call.axes(x);
  return list_of({without_folded(call, mean(x, axes, true), axes),
                  without_folded(call, variance(call, x, axes), axes)});
}

Value unit_length(const FunctionCall& call) {
  const Value x = call["x"];
  const Axes axes = call.axes(x);
  if (!call.is_keras_op()) return l2_normalize(x, axes, call.config.number("epsilon", 1e-12));
  const double epsilon = call.config.number("epsilon", kEpsilon);
  const double order = call.config.number("order", 2);
  if (order == 2) return l2_normalize(x, axes, epsilon * epsilon);
  return x / maximum(norm_of_order(x, axes, order), epsilon);
}

// The input and its axis. If no axis is given, Keras 3 flattens the input, as NumPy does.
struct Along {
  explicit Along(const FunctionCall& call, int64_t fallback)
      : x(call["x"]), axis(call.config.integer("axis", fallback)) {
    if (call.is_keras_op() && !call.has("axis")) x = reshape(x, {-1});
  }

  Value x;
  int64_t axis;
};

template <Value (*kFind)(Value, int64_t)>
Value position(const FunctionCall& call) {
  const auto [x, axis] = Along(call, 0);
  const Value found = cast(kFind(x, axis), call.is_keras_op() ? DType::kInt32 : DType::kInt64);
  if (!call.config.flag("keepdims")) return found;
  return call.has("axis") ? expand_dims(found, axis) : reshape(found, Shape(call["x"].rank(), 1));
}

template <Cumulative::Function kFunction>
Value running(const FunctionCall& call) {
  const auto [x, axis] = Along(call, 0);
  return cumulative(kFunction, summable(call, x), axis,
                    {call.config.flag("exclusive"), call.config.flag("reverse")});
}

Value differences(const FunctionCall& call) {
  constexpr int64_t kHighestOrder = 64;
  auto [x, axis] = Along(call, -1);
  const int64_t order = call.config.integer("n", 1);
  if (order > kHighestOrder) call.config.reject("n");
  for (int64_t i = 0; i < order; ++i)
    x = slice(x, axis, {.begin = 1}) - slice(x, axis, {.end = -1});
  return x;
}

template <Value Sorted::* kPart>
Value sorted(const FunctionCall& call) {
  call.config.ignore({"stable"});
  const auto [x, axis] = Along(call, -1);
  const bool descending = call.config.text("direction", "ASCENDING") == "DESCENDING";
  return move_axis(sort(move_axis(x, axis, -1), descending).*kPart, -1, axis);
}

Result largest(const FunctionCall& call) {
  call.config.ignore({"sorted", "is_stable"});
  const auto [values, indices] = top_k(call["x"], call.has("k") ? call.integers("k").at(0) : 1);
  return list_of({values, indices});
}

}  // namespace

void add_reduction_functions(FunctionTable& table) {
  for (const auto& [names, statistic] : std::initializer_list<std::pair<const char*, Statistic>>{
           {"All reduce_all", truth<Fold::kAll>},
           {"Amax Max reduce_max", extreme<Fold::kMax>},
           {"Amin Min reduce_min", extreme<Fold::kMin>},
           {"Any reduce_any", truth<Fold::kAny>},
           {"CountNonzero count_nonzero", count_nonzero},
           {"Logsumexp reduce_logsumexp", log_sum_exp},
           {"Mean reduce_mean", average},
           {"Median", quantile},
           {"Norm norm reduce_euclidean_norm", norm},
           {"Prod reduce_prod", total<Fold::kProduct>},
           {"Ptp", spread},
           {"Std reduce_std", deviation},
           {"Sum reduce_sum", total<Fold::kSum>},
           {"Var reduce_variance", variance}}) {
    table.add(names, kParameters, reduction(statistic));
  }
  table.add("Average", "x weights", reduction(average));
  table.add("Quantile", "x q", reduction(quantile));
  table.add("Moments moments", kParameters, moments);
  table.add("Normalize l2_normalize", kParameters, unit_length);
  table.add("Argmax argmax", kParameters, position<argmax>);
  table.add("Argmin argmin", kParameters, position<argmin>);
  table.add("Cumprod cumprod", "x", running<Cumulative::Function::kProduct>);
  table.add("Cumsum cumsum", "x", running<Cumulative::Function::kSum>);
  table.add("Diff", "x", differences);
  table.add("Sort sort", "x", sorted<&Sorted::values>);
  table.add("Argsort argsort", "x", sorted<&Sorted::indices>);
  table.add("TopK top_k", "x k", largest);
}

}  // namespace trueshape::keras
