#include "train/rollback.h"

#include <cmath>

#include "core/base/elements.h"
#include "train/data_parallel.h"
#include "train/ranks/ranks.h"

namespace trueshape::train {
namespace {

// A snapshot costs less than a step, and a rollback repeats at most this many steps.
constexpr size_t kStepsBetweenSnapshots = 256;
// Batches are logged until they take this much memory or as much as the state, whichever is more. A
// new snapshot then replaces them.
constexpr size_t kBatchBytesKept = 16 << 20;

// From best to worst. A graph may well mask with infinities, so only NaN is always a fault.
enum class Finiteness : uint8_t { kFinite, kInfinite, kNaN };

Finiteness finiteness_of(const Tensor& tensor) {
  if (!is_float(tensor.dtype()) || !tensor.data()) return Finiteness::kFinite;
  const Tensor wide = tensor.dtype() == DType::kFloat64 ? tensor : tensor.cast(DType::kFloat32);
  const auto worst_of = [](auto numbers) {
    // Counting needs no branch, so the usual case is one pass of vector instructions.
    size_t finite = 0;
    for (const auto number : numbers) finite += std::isfinite(number) ? 1 : 0;
    if (finite == numbers.size()) return Finiteness::kFinite;
    return std::ranges::any_of(numbers, [](auto x) { return std::isnan(x); })
               ? Finiteness::kNaN
               : Finiteness::kInfinite;
  };
  return wide.dtype() == DType::kFloat64 ? worst_of(wide.values<double>())
                                         : worst_of(wide.values<float>());
}

std::string place_of(const Origin& origin) {
  const bool is_backward = origin.phase == Origin::Phase::kGradient;
  return fmt::format("{}`{}` ({})", is_backward ? "the gradient of " : "", origin.name, origin.op);
}

std::string name_of_step_from(const Position& position) {
  const std::string step = fmt::format("step {}", position.steps_in_epoch + 1);
  return position.epoch == 0 ? step : fmt::format("{} of epoch {}", step, position.epoch);
}

}  // namespace

bool is_finite(const State& state) {
  return std::ranges::all_of(state.variables, [](const auto& variable) {
    return variable.first.starts_with(kAccumulatorPrefix) ||
           finiteness_of(variable.second) == Finiteness::kFinite;
  });
}

bool Rollback::prepare() {
  if (!random_) {
    // Before the first step, the model itself holds the variables.
    random_ = state_->random;
  } else if (log_.empty() || is_full()) {
    if (is_non_finite()) return false;
    copy_state();
  }
  return true;
}

void Rollback::record(Batch batch, Position position) {
  logged_bytes_ += batch.bytes;
  log_.push_back({std::exchange(edits_, {}), std::move(batch), position});
}

bool Rollback::is_non_finite() const {
  return !log_.empty() && Ranks::world().any(!is_finite(*state_));
}

bool Rollback::is_full() const {
  if (log_.size() >= kStepsBetweenSnapshots) return true;
  if (logged_bytes_ < kBatchBytesKept) return false;
  size_t state_bytes = 0;
  for (const auto& [key, tensor] : state_->variables) state_bytes += tensor.byte_size();
  return logged_bytes_ >= state_bytes;
}

void Rollback::copy_state() {
  auto copies = std::move(variables_);
  forget();
  for (const auto& [key, tensor] : state_->variables) {
    Tensor& copy = copies[key];
    if (copy && copy.extents() == tensor.extents()) {
      copy_elements(tensor, 0, copy, 0, tensor.size());
    } else {
      copy = tensor.clone();
    }
  }
  variables_ = std::move(copies);
  random_ = state_->random;
}

void Rollback::forget() {
  variables_.clear();
  log_.clear();
  edits_.clear();
  logged_bytes_ = 0;
}

void Rollback::restore() {
  if (log_.empty()) return;
  for (const Variable& variable : log_.front().batch.step->plan.program.graph().variables()) {
    if (!variable.changes) continue;
    const auto copy = variables_.find(variable.key);
    state_->variables[variable.key] =
        (copy == variables_.end() ? variable.initial.read() : copy->second).clone();
  }
  state_->random = *random_;
}

void Rollback::repeat(size_t index, const StepObserver* observer) {
  const Entry& entry = log_[index];
  for (const Edit& edit : entry.edits) edit(*state_);
  entry.batch.step->frame.run(entry.batch.tensors(), observer);
}

void Rollback::rewind_to(size_t index) {
  restore();
  for (size_t earlier = 0; earlier < index; ++earlier) repeat(earlier);
}

Rollback::Culprit Rollback::watch(size_t index) {
  const Step* culprit = nullptr;
  Finiteness harm = Finiteness::kFinite;
  bool inherited = false;
  const auto inspect = [&](const Step& step, const Evaluation& call) {
    Finiteness before = Finiteness::kFinite;
    Finiteness after = Finiteness::kFinite;
    for (int i = 0; !culprit && i < call.output_count(); ++i)
      after = std::max(after, finiteness_of(call.output(i)));
    if (after == Finiteness::kFinite) return;
    for (int i = 0; i < call.input_count(); ++i) {
      // Skip an input that the op has overwritten in place, since it now holds the result.
      if (call.input(i).data() != call.output().data())
        before = std::max(before, finiteness_of(call.input(i)));
    }
    if (after != Finiteness::kNaN && after <= before) return;
    culprit = &step;
    harm = after;
    inherited = after <= before || call.input_count() == 0;
  };
  const StepObserver observer(inspect);
  repeat(index, &observer);
  // A bad number that came from another rank is explained by that rank.
  std::optional<Finding> own;
  if (culprit && !comes_from_other_ranks(*culprit->op)) {
    const Origin& origin = log_[index].batch.step->plan.program.graph().origins()[culprit->origin];
    own = {.code = Code::kNotFinite,
           .message = fmt::format("{} {} {}", place_of(origin), inherited ? "was given" : "made",
                                  harm == Finiteness::kNaN ? "NaN" : "an infinite number"),
           .at = origin.name,
           .cause = origin.name,
           .help = inherited ? "look for NaN in the data and in the stored weights"
                             : "try a lower learning rate, or scale the data to about 1"};
  }
  return {Ranks::world().first_finding(own), Ranks::world().any(own && inherited)};
}

Finding Rollback::roll_back() {
  const auto before = [](size_t index) { return index == 0 ? 0 : index - 1; };
  const size_t latest = log_.size() - 1;
  // A bad gradient shows only in the next loss, so the fault may lie one step earlier.
  size_t spoilt = before(latest);
  rewind_to(spoilt);
  while (spoilt > 0 && is_non_finite()) rewind_to(--spoilt);
  Culprit culprit = watch(spoilt);
  const double loss = log_[spoilt].batch.step->series.front().value(*state_);
  if (spoilt < latest && std::isfinite(loss) && !is_non_finite()) culprit = watch(++spoilt);
  // If the step itself overflowed, the weights that it started from are not good either. NaN in the
  // batch is no fault of those weights, so they are kept.
  const size_t good = culprit.is_data ? spoilt : before(spoilt);
  rewind_to(good);

  Finding finding =
      culprit.finding.value_or(Finding{.code = Code::kNotFinite, .message = "a number overflowed"});
  finding.message = fmt::format("training stopped in {}, where {}; the weights are those after {}",
                                name_of_step_from(log_[spoilt].position), finding.message,
                                count_of(log_[good].position.steps, "step"));
  forget();
  return finding;
}

}  // namespace trueshape::train
