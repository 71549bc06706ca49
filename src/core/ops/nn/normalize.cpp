#include "core/ops/nn/normalize.h"

#include <cmath>

#include "core/base/elements.h"
#include "core/ir/demands.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/reduce.h"
#include "core/ops/math/unary.h"
#include "core/ops/strided.h"

namespace trueshape::ops {
namespace {

Value softmax_along(Value x, int64_t axis, bool logarithmic) {
  const Value last = x.graph().add(Softmax(logarithmic), {move_axis(x, axis, -1)}).output();
  return move_axis(last, -1, axis);
}

}  // namespace

Types Softmax::infer(Graph&, Inputs in) const {
  require_float(in[0], "the input");
  return {in[0].type()};
}

void Softmax::evaluate(Evaluation& call) const {
  std::vector<double> values = load_all<double>(call.input());
  const int64_t length = call.input().extent(-1);
  for (int64_t start = 0; start < std::ssize(values); start += length) {
    const std::span<double> row = std::span(values).subspan(start, length);
    const double largest = std::ranges::max(row);
    double total = 0;
    for (const double x : row) total += std::exp(x - largest);
    for (double& x : row) {
      x = logarithmic ? x - largest - std::log(total) : std::exp(x - largest) / total;
    }
  }
  store_all(call.output(), values);
}

Values Softmax::gradient(Node& node, Inputs output_gradients) const {
  const Value y = node.output();
  const Value dy = output_gradients[0];
  if (logarithmic) return {dy - exp(y) * sum(dy, {-1}, true)};
  return {(dy - sum(dy * y, {-1}, true)) * y};
}

std::string Normalize::settings() const {
  return fmt::format("axes={}, epsilon={:g}", axes, epsilon);
}

Types Normalize::infer(Graph&, Inputs in) const {
  require_float(in[0], "the input");
  Type statistic = in[0].type();
  for (const int64_t axis : axes) (*statistic.shape)[axis] = 1;
  return {in[0].type(), statistic, statistic};
}

void Normalize::evaluate(Evaluation& call) const {
  const Tensor& x = call.input();
  const Tensor& groups = call.output(1);
  const auto average = [&](FunctionRef<double(double value, int64_t group)> term) {
    std::vector<double> totals(groups.size());
    for_each_broadcast(x, {&groups}, [&](int64_t i, const int64_t* at) {
      totals[at[0]] += term(load<double>(x, i), at[0]);
    });
    for (double& total : totals) total *= static_cast<double>(groups.size()) / x.size();
    return totals;
  };
  const std::vector<double> mean = average([](double value, int64_t) { return value; });
  const std::vector<double> variance =
      average([&](double value, int64_t group) { return std::pow(value - mean[group], 2); });
  for_each_broadcast(x, {&groups}, [&](int64_t i, const int64_t* at) {
    store(call.output(0), i,
          (load<double>(x, i) - mean[at[0]]) / std::sqrt(variance[at[0]] + epsilon));
  });
  store_all(call.output(1), mean);
  store_all(call.output(2), variance);
}

Values Normalize::gradient(Node& node, Inputs output_gradients) const {
  const Value x = node.inputs[0];
  const Value dy = output_gradients[0];
  Value dx;
  if (dy)
    dx = node.graph->add(NormalizeGradient(*this), {dy, node.output(0), node.output(2)}).output();
  const auto add_average = [&](Value term) {
    const Value share = broadcast_to(term / count_along(x, axes), x.shape());
    dx = dx ? dx + share : share;
  };
  if (const Value of_mean = output_gradients[1]) add_average(of_mean);
  if (const Value of_variance = output_gradients[2])
    add_average(of_variance * 2 * (x - node.output(1)));
  return {dx};
}

std::string NormalizeGradient::settings() const { return forward.settings(); }

Types NormalizeGradient::infer(Graph& graph, Inputs in) const {
  return {{require_same_dtype(in), require_same_shape(graph, in[0].shape(), in[1].shape())}};
}

// (dy - mean(dy) - y * mean(dy * y)) / sqrt(variance + epsilon)
void NormalizeGradient::evaluate(Evaluation& call) const {
  const std::vector<double> dy = load_all<double>(call.input(0));
  const std::vector<double> y = load_all<double>(call.input(1));
  const Tensor& variance = call.input(2);
  Tensor& dx = call.output();
  const double share = static_cast<double>(variance.size()) / dx.size();
  std::vector<double> shift(variance.size());
  std::vector<double> tilt(variance.size());
  for_each_broadcast(dx, {&variance}, [&](int64_t i, const int64_t* at) {
    shift[at[0]] += dy[i] * share;
    tilt[at[0]] += dy[i] * y[i] * share;
  });
  for_each_broadcast(dx, {&variance}, [&](int64_t i, const int64_t* at) {
    const double deviation = std::sqrt(load<double>(variance, at[0]) + forward.epsilon);
    store(dx, i, (dy[i] - shift[at[0]] - y[i] * tilt[at[0]]) / deviation);
  });
}

Value softmax(Value x, int64_t axis) { return softmax_along(x, axis, false); }

Value log_softmax(Value x, int64_t axis) { return softmax_along(x, axis, true); }

Normalized normalize(Value x, const Axes& axes, double epsilon) {
  Axes resolved = resolve_axes(axes, x.rank());
  std::ranges::sort(resolved);
  Node& node = x.graph().add(Normalize(std::move(resolved), epsilon), {x});
  return {node.output(0), node.output(1), node.output(2)};
}

Value batch_norm(Value x, Value mean, Value variance, Value scale, Value offset, double epsilon) {
  Value factor = rsqrt(variance + epsilon);
  if (scale) factor = factor * scale;
  const Value shift = offset ? offset - mean * factor : -(mean * factor);
  const Value scaled = x * cast(factor, x.dtype());
  return scaled + cast(shift, x.dtype());
}

}  // namespace trueshape::ops
