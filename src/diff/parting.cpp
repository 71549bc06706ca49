#include "diff/parting.h"

#include "check/samples/closeness.h"
#include "diff/hidden_parting.h"

namespace trueshape::diagnose {
namespace {

std::string_view without_output_zero(std::string_view name) {
  return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

// A shared layer has a probe for each call, so a name may stand for several, in order.
using ProbesByName = std::map<std::string_view, std::deque<const Probe*>>;

ProbesByName by_name(std::span<const Probe> probes) {
  ProbesByName named;
  for (const Probe& probe : probes) named[without_output_zero(probe.name)].push_back(&probe);
  return named;
}

const Probe* take(ProbesByName& named, std::string_view name) {
  std::deque<const Probe*>& candidates = named[without_output_zero(name)];
  if (candidates.empty()) return nullptr;
  const Probe* probe = candidates.front();
  candidates.pop_front();
  return probe;
}

// Outputs pair up by name if they all can, and otherwise by position.
void pair_outputs(const Recording& first, const Recording& second, Agreement& agreement) {
  ProbesByName named = by_name(second.model ? second.outputs : second.probes);
  for (const Probe& output : first.outputs) {
    if (const Probe* other = take(named, output.name))
      agreement.outputs.emplace_back(&output, other);
  }
  if (agreement.outputs.size() == first.outputs.size()) return;
  if (first.outputs.size() != second.outputs.size()) return;
  agreement.outputs.clear();
  for (size_t i = 0; i < first.outputs.size(); ++i) {
    agreement.outputs.emplace_back(&first.outputs[i], &second.outputs[i]);
  }
}

// Whether a name means the same tensor on both sides. It does not once a converter has folded one
// layer into the next, and there are no such converters between layer formats.
bool shares_names(const Recording& first, const Recording& second) {
  if (!first.model || !second.model || first.model == second.model) return true;
  return holds_layers(first.model->format) && holds_layers(second.model->format) &&
         std::ranges::equal(first.probes, second.probes, {}, &Probe::name, &Probe::name);
}

void compare_by_name(const Recording& first, const Recording& second, double tolerance,
                     Agreement& agreement) {
  ProbesByName named = by_name(second.probes);
  for (const Probe& probe : first.probes) {
    const Probe* other = take(named, probe.name);
    if (!other) continue;
    if (agree(probe.tensor, other->tensor, tolerance)) {
      ++agreement.tensors;
    } else if (!agreement.parting) {
      agreement.parting = {&probe, other};
    }
  }
}

// The first probe that neither has an equal on the other side nor leads to one that has. Those
// that merely lead to one are what the other side fused away.
const Probe* first_unaccounted(const Recording& side, const Equals& equals) {
  std::vector<bool> is_accounted;
  for (const std::optional<size_t>& equal : equals) is_accounted.push_back(equal.has_value());
  for (size_t i = side.probes.size(); i-- > 0;) {
    if (!is_accounted[i]) continue;
    for (const size_t source : side.probes[i].sources) is_accounted[source] = true;
  }
  for (size_t i = 0; i < side.probes.size(); ++i) {
    // A size is the same whatever the values, so it says nothing either way.
    if (!is_accounted[i] && is_float(side.probes[i].tensor.dtype())) return &side.probes[i];
  }
  for (size_t i = 0; i < side.probes.size(); ++i) {
    if (!is_accounted[i]) return &side.probes[i];
  }
  return nullptr;
}

// Whether equal values are evidence. Sizes and counts, or a tensor of zeros, match by chance.
bool is_distinctive(const Probe& probe) {
  const Tensor& tensor = probe.tensor;
  return probe.sources.empty() ||
         (is_float(tensor.dtype()) &&
          relative_difference(tensor, Tensor(tensor.dtype(), tensor.extents())) > 0);
}

void compare_by_value(const Recording& first, const Recording& second, double tolerance,
                      Agreement& agreement) {
  Equals of_first(first.probes.size());
  Equals of_second(second.probes.size());
  for (size_t i = 0; i < first.probes.size(); ++i) {
    if (!is_distinctive(first.probes[i])) continue;
    for (size_t j = 0; j < second.probes.size(); ++j) {
      if (!agree(first.probes[i].tensor, second.probes[j].tensor, tolerance)) continue;
      if (!of_second[j]) of_second[j] = of_first[i].value_or(i);
      if (!of_first[i]) of_first[i] = of_second[j];
    }
    if (of_first[i]) ++agreement.tensors;
  }
  if (!agreement.outputs_agree) {
    const Parting parting = {first_unaccounted(first, of_first),
                             first_unaccounted(second, of_second)};
    if (parting.first || parting.second) agreement.parting = parting;
    return;
  }
  // Outputs that are equal stand for each other even if they are only zeros or class numbers.
  for (const auto& [ours, theirs] : agreement.outputs) {
    if (!ours->sources.empty() && !theirs->sources.empty() && !of_first[ours->sources[0]]) {
      of_first[ours->sources[0]] = of_second[theirs->sources[0]] = ours->sources[0];
    }
  }
  agreement.parting = find_hidden_parting(first, of_first, second, of_second, tolerance);
  agreement.is_parting_certain = false;
}

}  // namespace

Agreement compare(const Recording& first, const Recording& second, double tolerance) {
  Agreement agreement;
  pair_outputs(first, second, agreement);
  const auto differing = std::ranges::find_if(agreement.outputs, [&](const auto& pair) {
    return !agree(pair.first->tensor, pair.second->tensor, tolerance);
  });
  agreement.outputs_agree = differing == agreement.outputs.end() && !agreement.outputs.empty();
  if (shares_names(first, second)) {
    compare_by_name(first, second, tolerance, agreement);
  } else {
    compare_by_value(first, second, tolerance, agreement);
  }
  if (!agreement.parting && differing != agreement.outputs.end()) {
    agreement.parting = {differing->first, differing->second};
  }
  return agreement;
}

}  // namespace trueshape::diagnose
