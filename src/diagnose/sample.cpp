#include "diagnose/sample.h"

#include <random>

#include "base/elements.h"
#include "base/fail.h"
#include "diagnose/requirements.h"

namespace trueshape::diagnose {
namespace {

Extents choose_sizes(const Program& program, int64_t free_size) {
  Extents sizes(program.graph().symbols().count(), free_size);
  for (const Input& input : program.inputs()) {
    if (input.value.is_opaque()) {
      blame(input.name, Code::kUnknownRank,
            "`{0}` declares no shape; give --shape {0}=DIMS or --input {0}=FILE", input.name);
    }
    if (input.value.rank() == 0) continue;
    if (const std::optional<SymbolId> batch = input.value.dim(0).as_symbol()) sizes[*batch] = 1;
  }
  // If none will do, checking these says what is wrong.
  return Requirements(program).nearest(sizes).value_or(sizes);
}

Tensor random_tensor(DType dtype, Extents extents, std::mt19937& random) {
  Tensor tensor(dtype, std::move(extents));
  // Bytes are pixels, and other whole numbers may be ids.
  const double range = dtype == DType::kUInt8 ? 256 : is_float(dtype) ? 1 : 2;
  for (int64_t i = 0; is_plain(dtype) && i < tensor.size(); ++i) {
    const double value = range * std::ldexp(random() >> 8, -24);
    store<double>(tensor, i, is_float(dtype) ? value : std::floor(value));
  }
  return tensor;
}

}  // namespace

std::vector<Fed> sample_data(const Question& question, int64_t free_size) {
  const Extents sizes = choose_sizes(question.declared(), free_size);
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): it is meant to repeat
  std::vector<Fed> data;
  for (const Input& input : question.declared().inputs()) {
    Extents extents;
    for (const Dim& size : input.value.shape()) extents.push_back(size.evaluate(sizes));
    data.push_back({random_tensor(input.value.dtype(), std::move(extents), random),
                    fmt::format("the sample for `{}`", input.name)});
  }
  return data;
}

}  // namespace trueshape::diagnose
