#include "train/divergence.h"

#include <cmath>

#include "core/base/elements.h"
#include "train/ranks/ranks.h"
#include "train/sharing.h"
#include "train/step.h"

namespace trueshape::train {
namespace {

// Ordered, since a graph may well mask with infinities and only NaN is always a fault.
enum class Health : uint8_t { kFinite, kInfinite, kNaN };

Health health_of(const Tensor& tensor) {
  if (!is_float(tensor.dtype()) || !tensor.data()) return Health::kFinite;
  const Tensor wide = tensor.dtype() == DType::kFloat64 ? tensor : tensor.cast(DType::kFloat32);
  const auto worst_of = [](auto numbers) {
    // Without a branch in it, the usual case is one pass of vector instructions.
    size_t finite = 0;
    for (const auto number : numbers) finite += std::isfinite(number) ? 1 : 0;
    if (finite == numbers.size()) return Health::kFinite;
    return std::ranges::any_of(numbers, [](auto x) { return std::isnan(x); }) ? Health::kNaN
                                                                              : Health::kInfinite;
  };
  return wide.dtype() == DType::kFloat64 ? worst_of(wide.values<double>())
                                         : worst_of(wide.values<float>());
}

std::string place_of(const Origin& origin) {
  const bool is_backward = origin.phase == Origin::Phase::kGradient;
  return fmt::format("{}`{}` ({})", is_backward ? "the gradient of " : "", origin.name, origin.op);
}

}  // namespace

bool is_finite(const State& state) {
  return std::ranges::all_of(state.variables, [](const auto& variable) {
    return variable.first.starts_with(kTallyPrefix) ||
           health_of(variable.second) == Health::kFinite;
  });
}

bool Lifeline::state_is_finite() const { return !Ranks::world().any(!is_finite(steps_.state())); }

bool Lifeline::secure(int64_t position) {
  if (!state_is_finite()) return false;
  for (const auto& [key, tensor] : steps_.state().variables) {
    Tensor& copy = variables_[key];
    if (copy && copy.extents() == tensor.extents()) {
      copy_elements(tensor, 0, copy, 0, tensor.size());
    } else {
      copy = tensor.clone();
    }
  }
  random_ = steps_.state().random;
  position_ = position;
  return true;
}

void Lifeline::restore() {
  State& state = steps_.state();
  for (const Variable& variable : steps_.program_at(position_).graph().variables()) {
    if (!variable.changes) continue;
    const auto copy = variables_.find(variable.key);
    state.variables[variable.key] =
        (copy == variables_.end() ? variable.initial.read() : copy->second).clone();
  }
  state.random = random_;
}

void Lifeline::rewind_to(int64_t position) {
  restore();
  for (int64_t step = position_; step < position; ++step) steps_.run(step, nullptr);
}

std::optional<Finding> Lifeline::watch(int64_t position) {
  const Step* culprit = nullptr;
  Health harm = Health::kFinite;
  bool inherited = false;
  const auto inspect = [&](const Step& step, const Evaluation& call) {
    Health before = Health::kFinite;
    Health after = Health::kFinite;
    for (int i = 0; !culprit && i < call.output_count(); ++i)
      after = std::max(after, health_of(call.output(i)));
    if (after == Health::kFinite) return;
    for (int i = 0; i < call.input_count(); ++i) {
      // An input that the op has overwritten shows its result.
      if (call.input(i).data() != call.output().data())
        before = std::max(before, health_of(call.input(i)));
    }
    if (after != Health::kNaN && after <= before) return;
    culprit = &step;
    harm = after;
    inherited = after <= before || call.input_count() == 0;
  };
  const StepObserver observer(inspect);
  steps_.run(position, &observer);
  // What came from another rank is for that one to explain.
  const bool is_own = culprit != nullptr && !comes_from_other_ranks(*culprit->op);
  data_is_to_blame_ = is_own && inherited;
  if (!is_own) return std::nullopt;
  const Origin& origin = steps_.program_at(position).graph().origins()[culprit->origin];
  return Finding{
      .code = Code::kNotFinite,
      .message = fmt::format("{} {} {}", place_of(origin), inherited ? "was given" : "made",
                             harm == Health::kNaN ? "NaN" : "an infinite number"),
      .at = origin.name,
      .cause = origin.name,
      .help = inherited ? "look for NaN in the data and in the stored weights"
                        : "try a lower learning rate, or scale the data to about 1"};
}

Finding Lifeline::go_back(int64_t position) {
  // A bad gradient shows in the next loss, so the fault may lie one step earlier.
  int64_t spoilt = std::max(position - 1, position_);
  rewind_to(spoilt);
  while (spoilt > position_ && !state_is_finite()) rewind_to(--spoilt);
  std::optional<Finding> found = Ranks::world().first_finding(watch(spoilt));
  if (spoilt < position && std::isfinite(steps_.loss()) && state_is_finite())
    found = Ranks::world().first_finding(watch(++spoilt));
  // Weights that overflow are not good ones, but NaN in a batch says nothing against them.
  const int64_t good =
      Ranks::world().any(data_is_to_blame_) ? spoilt : std::max(spoilt - 1, position_);
  rewind_to(good);

  Finding finding =
      found.value_or(Finding{.code = Code::kNotFinite, .message = "a number overflowed"});
  finding.message =
      fmt::format("training stopped in {}, where {}; the weights are those after {}",
                  steps_.name_of_step(spoilt), finding.message, count_of(good, "step"));
  return finding;
}

}  // namespace trueshape::train
