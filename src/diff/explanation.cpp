#include "diff/explanation.h"

#include "check/samples/tensor_difference.h"
#include "core/base/fail.h"
#include "diff/folding.h"
#include "diff/settings.h"

namespace trueshape::checking {
namespace {

// The output whose ties account for every difference among the outputs, if there is one.
const RecordedTensor* find_tied_scores(const RunComparison& run_comparison, double tolerance) {
  const auto agrees = [&](const auto& pair) {
    return agree(pair.first->tensor, pair.second->tensor, tolerance);
  };
  if (std::ranges::all_of(run_comparison.outputs, agrees)) return nullptr;
  for (const auto& scores : run_comparison.outputs) {
    const auto is_explained = [&](const auto& pair) {
      return agrees(pair) || differ_only_in_ties(pair.first->tensor, pair.second->tensor,
                                                 scores.first->tensor, tolerance);
    };
    if (agrees(scores) && std::ranges::all_of(run_comparison.outputs, is_explained))
      return scores.first;
  }
  return nullptr;
}

std::string describe_distance(const Tensor& a, const Tensor& b) {
  if (a.extents() != b.extents())
    return fmt::format("its shape is {} against {}", a.extents(), b.extents());
  const double difference = relative_difference(a, b);
  if (!std::isinf(difference))
    return fmt::format("it is off by {:.3g} of its largest value", difference);
  return is_plain(a.dtype()) ? "only one of them has NaN or infinity there" : "their texts differ";
}

// Describes a weight of `recorded` that has no equal in the other model, with its distance from the
// closest weight there.
std::optional<std::string> find_changed_weight(const RecordedTensor& recorded,
                                               const Recording& other) {
  for (const auto& [name, stored] : recorded.weights) {
    const Tensor weight = stored.read();
    double nearest = HUGE_VAL;
    for (const RecordedTensor& candidate : other.tensors) {
      for (const NamedWeight& theirs : candidate.weights) {
        if (theirs.tensor.extents() != weight.extents() || nearest == 0) continue;
        nearest = std::min(nearest, relative_difference(weight, theirs.tensor.read()));
      }
    }
    if (nearest == 0 || std::isinf(nearest)) continue;
    return fmt::format("the weight `{}` is off by {:.3g} of its largest value", name, nearest);
  }
  return std::nullopt;
}

// The layer or node to name, and the reason if one is known.
struct Suspect {
  const Recording& side;
  const RecordedTensor& recorded;
  const Recording& other;
  const RecordedTensor* counterpart;  // may be null
  std::string help;
};

std::optional<Suspect> suspect_beside_norm(const Recording& side, const RecordedTensor& ours,
                                           const Recording& other, const RecordedTensor& theirs,
                                           double tolerance) {
  const std::optional<UnfoldedLayer> unfolded = find_unfolded(side, ours, other, theirs);
  if (!unfolded) return std::nullopt;
  const FoldedComparison found = compare_folded(*unfolded, other, theirs, tolerance);
  const std::string help =
      found.help.empty() ? find_changed_setting(side, ours.name, other, theirs.name).value_or("")
                         : found.help;
  return Suspect{side, *found.ours, other, found.theirs, help};
}

Suspect find_suspect(const Recording& first, const Recording& second, const FirstMismatch& mismatch,
                     double tolerance) {
  const auto [ours, theirs] = mismatch;
  if (!ours)
    return {second, *theirs, first, nullptr, find_changed_weight(*theirs, first).value_or("")};
  std::optional<std::string> help;
  if (theirs && first.model && second.model) {
    if (auto suspect = suspect_beside_norm(first, *ours, second, *theirs, tolerance))
      return *suspect;
    if (auto suspect = suspect_beside_norm(second, *theirs, first, *ours, tolerance))
      return *suspect;
    help = find_changed_setting(first, ours->name, second, theirs->name);
  }
  if (!help) help = find_changed_weight(*ours, second);
  return {first, *ours, second, theirs, help.value_or("")};
}

TraceStep step_at(const RecordedTensor& recorded) {
  return {recorded.name, recorded.op, reported(to_shape(recorded.tensor.extents()))};
}

}  // namespace

Finding explain_mismatch(const Recording& first, const Recording& second,
                         const RunComparison& run_comparison, double tolerance) {
  if (const RecordedTensor* scores = find_tied_scores(run_comparison, tolerance)) {
    return {.code = Code::kOutputsDiffer,
            .severity = Severity::kNote,
            .message = fmt::format(
                "the outputs differ only in the order of rows whose `{}` are tied", scores->name),
            .at = scores->name,
            .cause = scores->name};
  }
  const Suspect suspect = find_suspect(first, second, *run_comparison.mismatch, tolerance);
  const auto& [side, named, other, theirs, help] = suspect;
  Finding finding{
      .code = Code::kOutputsDiffer, .at = named.name, .cause = named.name, .help = help};
  finding.message = fmt::format("{} parts from {} at `{}`", side.file, other.file, named.name);
  if (theirs) {
    if (theirs->name != named.name)
      finding.message += fmt::format(", which is `{}` there", theirs->name);
    finding.message += ": " + describe_distance(named.tensor, theirs->tensor);
  }
  if (run_comparison.outputs_agree) finding.message += ", though the outputs agree on this input";
  if (!run_comparison.is_mismatch_certain) finding.severity = Severity::kWarning;
  for (const size_t source : named.sources) finding.trace.push_back(step_at(side.tensors[source]));
  finding.trace.push_back(step_at(named));
  return finding;
}

}  // namespace trueshape::checking
