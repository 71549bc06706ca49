#include "core/ops/math/fourier.h"

#include "core/ir/demands.h"
#include "core/ops/routine.h"
#include "engine/cpu/fourier.h"

namespace trueshape::ops {
namespace {

Value add_transform(Value x, const Fourier& op) { return x.graph().add(op, {x}).output(); }

}  // namespace

std::string Fourier::settings() const {
  return fmt::format("length={}, inverse={}, real={}", length, is_inverse, is_real);
}

Types Fourier::infer(Graph& graph, Inputs in) const {
  std::pair from(is_real ? DType::kFloat32 : DType::kComplex64, length);
  std::pair to(DType::kComplex64, is_real ? bin_count(length) : length);
  if (is_inverse) std::swap(from, to);
  require_type(in[0], from.first, "the input");
  graph.require_equal(in[0].dim(-1), from.second, "the transform takes {1} elements, not {0}");
  Shape shape = in[0].shape();
  shape.back() = to.second;
  return {{to.first, std::move(shape)}};
}

void Fourier::evaluate(Evaluation& call) const {
  const Tensor& x = call.input();
  if (x.size() == 0) return;
  const auto transform = [&](cpu::Workspace& workspace) {
    const int64_t count = (is_inverse ? call.output() : x).extent(-1);
    cpu::fourier(workspace, {count, is_inverse, is_real}, x.size() / x.extent(-1), x.data<float>(),
                 call.output().mutable_data<float>());
  };
  if (cpu::Workspace* shared = call.environment().workspace) {
    transform(*shared);
  } else {
    ThreadPool alone(1);
    cpu::Workspace workspace(alone);
    transform(workspace);
  }
}

Value fft(Value signal) {
  return add_transform(signal, {signal.dim(-1), false, signal.dtype() != DType::kComplex64});
}

Value inverse_fft(Value spectrum) {
  return add_transform(spectrum, {spectrum.dim(-1), true, false});
}

Value inverse_real_fft(Value half_spectrum, const Dim& length) {
  return add_transform(half_spectrum, {length, true, true});
}

Dim bin_count(const Dim& length) {
  return provably_at_least(length, 1) ? floor_div(length, 2) + 1
                                      : min(length, floor_div(length, 2) + 1);
}

}  // namespace trueshape::ops
