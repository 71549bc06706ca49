#include "diff/first_mismatch.h"

#include "check/samples/tensor_difference.h"
#include "diff/hidden_mismatch.h"

namespace trueshape::checking {
namespace {

std::string_view without_output_zero(std::string_view name) {
  return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

// A shared layer has a recorded tensor for each call, so a name may stand for several, in order.
using RecordedTensorsByName = std::map<std::string_view, std::deque<const RecordedTensor*>>;

RecordedTensorsByName by_name(std::span<const RecordedTensor> tensors) {
  RecordedTensorsByName named;
  for (const RecordedTensor& recorded : tensors)
    named[without_output_zero(recorded.name)].push_back(&recorded);
  return named;
}

const RecordedTensor* take(RecordedTensorsByName& named, std::string_view name) {
  std::deque<const RecordedTensor*>& candidates = named[without_output_zero(name)];
  if (candidates.empty()) return nullptr;
  const RecordedTensor* recorded = candidates.front();
  candidates.pop_front();
  return recorded;
}

// Outputs pair up by name if they all can, and otherwise by position.
void pair_outputs(const Recording& first, const Recording& second, RunComparison& run_comparison) {
  RecordedTensorsByName named = by_name(second.model ? second.outputs : second.tensors);
  for (const RecordedTensor& output : first.outputs) {
    if (const RecordedTensor* other = take(named, output.name))
      run_comparison.outputs.emplace_back(&output, other);
  }
  if (run_comparison.outputs.size() == first.outputs.size()) return;
  if (first.outputs.size() != second.outputs.size()) return;
  run_comparison.outputs.clear();
  for (size_t i = 0; i < first.outputs.size(); ++i) {
    run_comparison.outputs.emplace_back(&first.outputs[i], &second.outputs[i]);
  }
}

// Whether a name means the same tensor on both sides. That fails if a converter has folded one
// layer into the next, which never happens between formats that hold layers.
bool shares_names(const Recording& first, const Recording& second) {
  if (!first.model || !second.model || first.model == second.model) return true;
  return holds_layers(first.model->format) && holds_layers(second.model->format) &&
         std::ranges::equal(first.tensors, second.tensors, {}, &RecordedTensor::name,
                            &RecordedTensor::name);
}

void compare_by_name(const Recording& first, const Recording& second, double tolerance,
                     RunComparison& run_comparison) {
  RecordedTensorsByName named = by_name(second.tensors);
  for (const RecordedTensor& recorded : first.tensors) {
    const RecordedTensor* other = take(named, recorded.name);
    if (!other) continue;
    if (agree(recorded.tensor, other->tensor, tolerance)) {
      ++run_comparison.tensors;
    } else if (!run_comparison.mismatch) {
      run_comparison.mismatch = {&recorded, other};
    }
  }
}

// The first tensor that has no equal on the other side, and does not lead to a tensor that has. A
// tensor that leads to a matched one is assumed to have been fused away on the other side.
const RecordedTensor* first_unaccounted(const Recording& side, const Equals& equals) {
  std::vector<bool> is_accounted;
  for (const std::optional<size_t>& equal : equals) is_accounted.push_back(equal.has_value());
  for (size_t i = side.tensors.size(); i-- > 0;) {
    if (!is_accounted[i]) continue;
    for (const size_t source : side.tensors[i].sources) is_accounted[source] = true;
  }
  for (size_t i = 0; i < side.tensors.size(); ++i) {
    // Prefer a float tensor. Integer tensors are often sizes, which say nothing about the values.
    if (!is_accounted[i] && is_float(side.tensors[i].tensor.dtype())) return &side.tensors[i];
  }
  for (size_t i = 0; i < side.tensors.size(); ++i) {
    if (!is_accounted[i]) return &side.tensors[i];
  }
  return nullptr;
}

// Whether a match for this tensor is meaningful. Sizes, counts and zeros can match by chance.
bool is_distinctive(const RecordedTensor& recorded) {
  const Tensor& tensor = recorded.tensor;
  return recorded.sources.empty() ||
         (is_float(tensor.dtype()) &&
          relative_difference(tensor, Tensor(tensor.dtype(), tensor.extents())) > 0);
}

void compare_by_value(const Recording& first, const Recording& second, double tolerance,
                      RunComparison& run_comparison) {
  Equals of_first(first.tensors.size());
  Equals of_second(second.tensors.size());
  for (size_t i = 0; i < first.tensors.size(); ++i) {
    if (!is_distinctive(first.tensors[i])) continue;
    for (size_t j = 0; j < second.tensors.size(); ++j) {
      if (!agree(first.tensors[i].tensor, second.tensors[j].tensor, tolerance)) continue;
      if (!of_second[j]) of_second[j] = of_first[i].value_or(i);
      if (!of_first[i]) of_first[i] = of_second[j];
    }
    if (of_first[i]) ++run_comparison.tensors;
  }
  if (!run_comparison.outputs_agree) {
    const FirstMismatch mismatch = {first_unaccounted(first, of_first),
                                    first_unaccounted(second, of_second)};
    if (mismatch.first || mismatch.second) run_comparison.mismatch = mismatch;
    return;
  }
  // Treat equal outputs as matched, even if they hold only zeros or class numbers.
  for (const auto& [ours, theirs] : run_comparison.outputs) {
    if (!ours->sources.empty() && !theirs->sources.empty() && !of_first[ours->sources[0]]) {
      of_first[ours->sources[0]] = of_second[theirs->sources[0]] = ours->sources[0];
    }
  }
  run_comparison.mismatch = find_hidden_mismatch(first, of_first, second, of_second, tolerance);
  run_comparison.is_mismatch_certain = false;
}

}  // namespace

RunComparison compare(const Recording& first, const Recording& second, double tolerance) {
  RunComparison run_comparison;
  pair_outputs(first, second, run_comparison);
  const auto differing = std::ranges::find_if(run_comparison.outputs, [&](const auto& pair) {
    return !agree(pair.first->tensor, pair.second->tensor, tolerance);
  });
  run_comparison.outputs_agree =
      differing == run_comparison.outputs.end() && !run_comparison.outputs.empty();
  if (shares_names(first, second)) {
    compare_by_name(first, second, tolerance, run_comparison);
  } else {
    compare_by_value(first, second, tolerance, run_comparison);
  }
  if (!run_comparison.mismatch && differing != run_comparison.outputs.end()) {
    run_comparison.mismatch = {differing->first, differing->second};
  }
  return run_comparison;
}

}  // namespace trueshape::checking
