#include "diff/hidden_mismatch.h"

#include <algorithm>
#include <cmath>

#include "check/samples/tensor_difference.h"
#include "core/base/elements.h"
#include "diff/folding.h"

namespace trueshape::checking {
namespace {

struct UnmatchedTensor {
  const RecordedTensor* recorded = nullptr;
  size_t rejoins = 0;  // the first later tensor that both sides have
};

std::vector<UnmatchedTensor> find_unmatched_tensors(const Recording& side, const Equals& equals) {
  Equals rejoins = equals;
  std::vector<bool> must_survive(side.tensors.size());
  for (size_t i = side.tensors.size(); i-- > 0;) {
    for (const size_t source : side.tensors[i].sources) {
      if (!is_foldable(side.tensors[i])) must_survive[source] = true;
      if (!equals[source] && rejoins[i]) rejoins[source] = rejoins[i];
    }
  }
  std::vector<UnmatchedTensor> unmatched_tensors;
  for (size_t i = 0; i < side.tensors.size(); ++i) {
    if (!equals[i] && rejoins[i] && must_survive[i] && is_float(side.tensors[i].tensor.dtype())) {
      unmatched_tensors.push_back({&side.tensors[i], *rejoins[i]});
    }
  }
  return unmatched_tensors;
}

Tensor sorted(const Tensor& tensor) {
  std::vector<double> values = load_all<double>(tensor);
  std::erase_if(values, [](double x) { return std::isnan(x); });
  std::ranges::sort(values);
  return make_floats(DType::kFloat64, {std::ssize(values)}, values);
}

// Whether a tensor of `side` holds the same numbers in any order, as after a change of layout.
bool has_numbers_of(const Recording& side, const RecordedTensor& recorded, double tolerance) {
  const Tensor numbers = sorted(recorded.tensor);
  return std::ranges::any_of(side.tensors, [&](const RecordedTensor& other) {
    return is_float(other.tensor.dtype()) && other.tensor.size() == recorded.tensor.size() &&
           agree(numbers, sorted(other.tensor), tolerance);
  });
}

}  // namespace

std::optional<FirstMismatch> find_hidden_mismatch(const Recording& first, const Equals& of_first,
                                                  const Recording& second, const Equals& of_second,
                                                  double tolerance) {
  const std::vector<UnmatchedTensor> theirs = find_unmatched_tensors(second, of_second);
  for (const UnmatchedTensor& ours : find_unmatched_tensors(first, of_first)) {
    const auto is_alike = [&](const UnmatchedTensor& other) {
      return other.rejoins == ours.rejoins &&
             other.recorded->tensor.extents() == ours.recorded->tensor.extents();
    };
    if (std::ranges::none_of(theirs, is_alike) ||
        has_numbers_of(second, *ours.recorded, tolerance)) {
      continue;
    }
    for (const UnmatchedTensor& other : theirs) {
      if (is_alike(other) && !has_numbers_of(first, *other.recorded, tolerance)) {
        return FirstMismatch{ours.recorded, other.recorded};
      }
    }
  }
  return std::nullopt;
}

}  // namespace trueshape::checking
