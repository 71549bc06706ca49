#include "core/ops/nn/pool.h"

#include <limits>

#include "core/base/elements.h"
#include "core/ir/demands.h"

namespace trueshape::ops {

std::string Pool::settings() const { return describe(windows); }

Types Pool::infer(Graph& graph, Inputs in) const {
  require_number(in[0], "the input");
  return {{in[0].dtype(), windowed_shape(graph, windows, in[0].shape())}};
}

void Pool::evaluate(Evaluation& call) const {
  Tensor& result = call.output();
  if (result.size() == 0) return;
  const bool is_max = function == Function::kMax;
  const int64_t channels = result.extent(-1);
  const std::vector<double> x = load_all<double>(call.input());
  std::vector<double> pooled(result.size(), is_max ? -std::numeric_limits<double>::infinity() : 0);
  std::vector<double> counts(result.size() / channels);
  for_each_tap(windows, call.input().extents(), result.extents(),
               [&](int64_t output_pixel, int64_t, int64_t input_pixel) {
                 ++counts[output_pixel];
                 for (int64_t channel = 0; channel < channels; ++channel) {
                   double& total = pooled[output_pixel * channels + channel];
                   const double value = x[input_pixel * channels + channel];
                   total = is_max ? std::max(total, value) : total + value;
                 }
               });
  for (int64_t i = 0; i < result.size(); ++i) {
    store(result, i, is_max ? pooled[i] : pooled[i] / counts[i / channels]);
  }
}

Values Pool::gradient(Node& node, Inputs output_gradients) const {
  return {node.graph->add(PoolGradient(*this), {node.inputs[0], output_gradients[0]}).output()};
}

std::string PoolGradient::settings() const {
  return fmt::format("of={}, {}", forward.name(), forward.settings());
}

Types PoolGradient::infer(Graph& graph, Inputs in) const {
  require_same_shape(graph, in[1].shape(), windowed_shape(graph, forward.windows, in[0].shape()));
  return {{require_same_dtype(in), in[0].shape()}};
}

void PoolGradient::evaluate(Evaluation& call) const {
  if (call.output().size() == 0) return;
  const int64_t channels = call.output().extent(-1);
  const std::vector<double> x = load_all<double>(call.input(0));
  const std::vector<double> dy = load_all<double>(call.input(1));
  const auto for_each_pair = [&](FunctionRef<void(int64_t output, int64_t input)> visit) {
    for_each_tap(forward.windows, call.input(0).extents(), call.input(1).extents(),
                 [&](int64_t output_pixel, int64_t, int64_t input_pixel) {
                   for (int64_t channel = 0; channel < channels; ++channel) {
                     visit(output_pixel * channels + channel, input_pixel * channels + channel);
                   }
                 });
  };
  std::vector<int64_t> counts(dy.size());
  std::vector<int64_t> largest(dy.size());
  for_each_pair([&](int64_t output, int64_t input) {
    if (counts[output]++ == 0 || x[input] > x[largest[output]]) largest[output] = input;
  });
  std::vector<double> dx(x.size());
  for_each_pair([&](int64_t output, int64_t input) {
    if (forward.function == Pool::Function::kAverage) {
      dx[input] += dy[output] / counts[output];
    } else if (input == largest[output]) {
      dx[input] += dy[output];
    }
  });
  store_all(call.output(), dx);
}

Value pool(Pool::Function function, Value x, Windows windows) {
  x = with_rank(x, static_cast<int>(windows.size()) + 2);
  return x.graph().add(Pool(function, std::move(windows)), {x}).output();
}

}  // namespace trueshape::ops
