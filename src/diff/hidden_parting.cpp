#include "diff/hidden_parting.h"

#include <algorithm>
#include <cmath>

#include "check/samples/closeness.h"
#include "core/base/elements.h"
#include "diff/folding.h"

namespace trueshape::diagnose {
namespace {

struct Stray {
  const Probe* probe = nullptr;
  size_t rejoins = 0;  // the first later tensor that both sides have
};

std::vector<Stray> find_strays(const Recording& side, const Equals& equals) {
  Equals rejoins = equals;
  std::vector<bool> must_survive(side.probes.size());
  for (size_t i = side.probes.size(); i-- > 0;) {
    for (const size_t source : side.probes[i].sources) {
      if (!is_foldable(side.probes[i])) must_survive[source] = true;
      if (!equals[source] && rejoins[i]) rejoins[source] = rejoins[i];
    }
  }
  std::vector<Stray> strays;
  for (size_t i = 0; i < side.probes.size(); ++i) {
    if (!equals[i] && rejoins[i] && must_survive[i] && is_float(side.probes[i].tensor.dtype())) {
      strays.push_back({&side.probes[i], *rejoins[i]});
    }
  }
  return strays;
}

Tensor sorted(const Tensor& tensor) {
  std::vector<double> values = load_all<double>(tensor);
  std::erase_if(values, [](double x) { return std::isnan(x); });
  std::ranges::sort(values);
  return make_floats(DType::kFloat64, {std::ssize(values)}, values);
}

// As a tensor with its channels first has those of one with them last.
bool has_numbers_of(const Recording& side, const Probe& probe, double tolerance) {
  const Tensor numbers = sorted(probe.tensor);
  return std::ranges::any_of(side.probes, [&](const Probe& other) {
    return is_float(other.tensor.dtype()) && other.tensor.size() == probe.tensor.size() &&
           agree(numbers, sorted(other.tensor), tolerance);
  });
}

}  // namespace

std::optional<Parting> find_hidden_parting(const Recording& first, const Equals& of_first,
                                           const Recording& second, const Equals& of_second,
                                           double tolerance) {
  const std::vector<Stray> theirs = find_strays(second, of_second);
  for (const Stray& ours : find_strays(first, of_first)) {
    const auto is_alike = [&](const Stray& other) {
      return other.rejoins == ours.rejoins &&
             other.probe->tensor.extents() == ours.probe->tensor.extents();
    };
    if (std::ranges::none_of(theirs, is_alike) || has_numbers_of(second, *ours.probe, tolerance)) {
      continue;
    }
    for (const Stray& other : theirs) {
      if (is_alike(other) && !has_numbers_of(first, *other.probe, tolerance)) {
        return Parting{ours.probe, other.probe};
      }
    }
  }
  return std::nullopt;
}

}  // namespace trueshape::diagnose
