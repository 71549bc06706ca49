#include "ops/pool.h"

#include <limits>

#include "base/elements.h"
#include "ir/demands.h"

namespace trueshape::ops {

Types Pool::infer(Graph& graph, Inputs in) const {
  require_number(in[0], "the input");
  return {{in[0].dtype(), slide(graph, windows, in[0].shape())}};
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

Value pool(Pool::Function function, Value x, Windows windows) {
  x = with_rank(x, static_cast<int>(windows.size()) + 2);
  return x.graph().add(Pool(function, std::move(windows)), {x}).output();
}

}  // namespace trueshape::ops
