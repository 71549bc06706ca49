#include "core/ops/array/source.h"

#include <cmath>
#include <numbers>

#include "core/base/elements.h"

namespace trueshape::ops {
namespace {

// The standard library's distributions differ among platforms, but a seed's numbers must not.
double draw_uniform(std::mt19937_64& random, int bits) {
  return std::ldexp(static_cast<double>(random() >> (64 - bits)), -bits);
}

double draw_normal(std::mt19937_64& random) {
  const double radius = std::sqrt(-2 * std::log(1 - draw_uniform(random, 53)));
  return radius * std::cos(2 * std::numbers::pi * draw_uniform(random, 53));
}

// Drawing no more bits than the type has keeps rounding from reaching 1.
int significant_bits(DType dtype) {
  return dtype == DType::kBFloat16  ? 8
         : dtype == DType::kFloat16 ? 11
         : dtype == DType::kFloat32 ? 24
                                    : 53;
}

}  // namespace

Types Constant::infer(Graph&, Inputs) const {
  return {{tensor.dtype(), to_shape(tensor.extents())}};
}

std::string Random::settings() const {
  constexpr std::array kDistributions = {"uniform", "normal", "truncated_normal"};
  return fmt::format("distribution={}", kDistributions[static_cast<size_t>(distribution)]);
}

Types Random::infer(Graph&, Inputs) const {
  if (!is_float(type.dtype)) fail(Code::kInvalidOp, "cannot draw {} at random", type.dtype);
  return {type};
}

void Random::evaluate(Evaluation& call) const {
  std::mt19937_64& random = *call.environment().random;
  Tensor& result = call.output();
  for (int64_t i = 0; i < result.size(); ++i) {
    double value = distribution == Distribution::kUniform
                       ? draw_uniform(random, significant_bits(result.dtype()))
                       : draw_normal(random);
    while (distribution == Distribution::kTruncatedNormal && std::abs(value) >= 2) {
      value = draw_normal(random);
    }
    store(result, i, value);
  }
}

Value constant(Graph& graph, StoredTensor tensor) {
  return graph.add(Constant(std::move(tensor)), {}).output();
}

Value constant(Graph& graph, Tensor tensor) {
  return constant(graph, StoredTensor(std::move(tensor)));
}

Value scalar(Graph& graph, DType dtype, double value) {
  return constant(graph, make_scalar(dtype, value));
}

Value scalar_like(Value like, double value) { return scalar(like.graph(), like.dtype(), value); }

Value zero(Graph& graph, DType dtype) { return constant(graph, Tensor(dtype, {})); }

Value random(Graph& graph, Random::Distribution distribution, DType dtype, Shape shape) {
  return graph.add(Random(distribution, {dtype, std::move(shape)}), {}).output();
}

}  // namespace trueshape::ops
