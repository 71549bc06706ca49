#include "support/graphs.h"

#include <cmath>

#include "core/base/elements.h"
#include "engine/passes/compile.h"
#include "engine/runtime/frame.h"

namespace trueshape {
namespace {

std::vector<Tensor> run(const Plan& plan, std::span<const Tensor> inputs, ThreadPool& threads) {
  State state;
  return Frame(plan, state, threads).run(inputs);
}

}  // namespace

Program make_program(std::span<const Tensor> inputs, const Build& build, bool free_sizes) {
  Program program({});
  Values values;
  for (const Tensor& input : inputs) {
    Extents declared = input.extents();
    const bool frees = free_sizes && input.rank() >= 2 && input.size() > 0;
    if (frees) std::fill_n(declared.begin(), input.rank() == 4 ? 3 : 1, -1);
    values.push_back(program.add_input(
        {.name = fmt::format("x{}", values.size()), .dtype = input.dtype(), .shape = declared}));
  }
  for (const Value output : build(values)) program.add_output({.name = "y", .value = output});
  return program;
}

std::vector<Tensor> run_reference(Program program, std::span<const Tensor> inputs) {
  ThreadPool threads(1);
  return run(compile_reference(std::move(program)), inputs, threads);
}

std::vector<Tensor> run_tuned(Program program, std::span<const Tensor> inputs, int threads) {
  ThreadPool pool(threads);
  return run(compile(std::move(program), pool), inputs, pool);
}

Tensor random_tensor(DType dtype, Extents extents, double low, double high, uint64_t seed) {
  std::mt19937_64 random(seed);
  Tensor tensor(dtype, std::move(extents));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double value = low + (high - low) * std::ldexp(static_cast<double>(random() >> 11), -53);
    store(tensor, i, is_float(dtype) ? value : std::floor(value));
  }
  return tensor;
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() != expected.dtype() || actual.extents() != expected.extents()) return INFINITY;
  if (expected.dtype() == DType::kString) {
    return std::ranges::equal(actual.values<std::string>(), expected.values<std::string>())
               ? 0
               : INFINITY;
  }
  const bool is_exact = is_integer(expected.dtype()) || expected.dtype() == DType::kBool;
  double difference = 0;
  double scale = 1e-6;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const auto a = load<Complex>(actual, i);
    const auto b = load<Complex>(expected, i);
    if (std::isfinite(std::abs(b))) scale = std::max(scale, std::abs(b));
    if (a == b || (std::isnan(a.real()) && std::isnan(b.real()))) continue;
    if (is_exact || !std::isfinite(std::abs(a - b))) return INFINITY;
    difference = std::max(difference, std::abs(a - b));
  }
  return difference / scale;
}

}  // namespace trueshape
