#include "diagnose/diff/explanation.h"

#include "base/fail.h"
#include "diagnose/diff/closeness.h"
#include "diagnose/diff/settings.h"

namespace trueshape::diagnose {
namespace {

// The output whose ties account for every difference among the outputs, if there is one.
const Probe* find_tied_scores(const Agreement& agreement, double tolerance) {
  const auto agrees = [&](const auto& pair) {
    return agree(pair.first->tensor, pair.second->tensor, tolerance);
  };
  if (std::ranges::all_of(agreement.outputs, agrees)) return nullptr;
  for (const auto& scores : agreement.outputs) {
    const auto is_explained = [&](const auto& pair) {
      return agrees(pair) || differ_only_in_ties(pair.first->tensor, pair.second->tensor,
                                                 scores.first->tensor, tolerance);
    };
    if (agrees(scores) && std::ranges::all_of(agreement.outputs, is_explained)) return scores.first;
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

// A weight of `probe` that is nowhere in the other model, beside the one that is most like it.
std::optional<std::string> find_changed_weight(const Probe& probe, const Recording& other) {
  for (const auto& [name, stored] : probe.weights) {
    const Tensor weight = stored.read();
    double nearest = HUGE_VAL;
    for (const Probe& candidate : other.probes) {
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

TraceStep step_at(const Probe& probe) {
  return {probe.name, probe.op, report(to_shape(probe.tensor.extents()))};
}

}  // namespace

Finding explain_parting(const Recording& first, const Recording& second, const Agreement& agreement,
                        double tolerance) {
  if (const Probe* scores = find_tied_scores(agreement, tolerance)) {
    return {.code = Code::kOutputsDiffer,
            .severity = Severity::kNote,
            .message = fmt::format(
                "the outputs differ only in the order of rows whose `{}` are tied", scores->name),
            .at = scores->name,
            .cause = scores->name};
  }
  const auto [ours, theirs] = *agreement.parting;
  const Probe& named = ours ? *ours : *theirs;
  const Recording& side = ours ? first : second;
  const Recording& other = ours ? second : first;
  Finding finding{.code = Code::kOutputsDiffer, .at = named.name, .cause = named.name};
  finding.message = fmt::format("{} parts from {} at `{}`", side.file, other.file, named.name);
  if (ours && theirs) {
    if (theirs->name != ours->name)
      finding.message += fmt::format(", which is `{}` there", theirs->name);
    finding.message += ": " + describe_distance(ours->tensor, theirs->tensor);
    finding.help = find_changed_setting(first, ours->name, second, theirs->name).value_or("");
  }
  if (finding.help.empty()) finding.help = find_changed_weight(named, other).value_or("");
  for (const size_t source : named.sources) finding.trace.push_back(step_at(side.probes[source]));
  finding.trace.push_back(step_at(named));
  return finding;
}

}  // namespace trueshape::diagnose
