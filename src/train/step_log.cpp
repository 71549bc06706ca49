#include "train/step_log.h"

#include <cmath>

#include "engine/passes/compile.h"

namespace trueshape::train {
namespace {

// Batches are kept until they take this much, or as much as the state, whose copy replaces them.
constexpr size_t kBatchBytesKept = 16 << 20;

}  // namespace

CompiledStep::CompiledStep(StepGraph step, State& state, ThreadPool& threads)
    : series(std::move(step.series)),
      weights(std::move(step.forward.weights)),
      plan(compile(std::move(step.forward.program), threads)),
      frame(plan, state, threads) {}

std::optional<Finding> StepLog::take_step(const std::shared_ptr<CompiledStep>& step,
                                          std::span<const Tensor> batch) {
  if (is_full()) {
    if (!lifeline_->secure(first_ + std::ssize(entries_))) return go_back();
    clear();
  }
  if (!lifeline_) {
    lifeline_.emplace(static_cast<Steps&>(*this));
    // Until a step has run, the model itself holds the state.
    if (std::exchange(has_run_, true)) lifeline_->secure(first_);
  }
  // A batch that is refused halfway has changed no weight, and is not to be repeated.
  step->frame.run(batch);
  Entry& entry = entries_.emplace_back(Entry{std::exchange(edits_, {}), step});
  for (const Tensor& tensor : batch) {
    entry.batch.push_back(tensor.clone());
    batch_bytes_ += tensor.byte_size();
  }
  return std::isfinite(loss()) ? std::nullopt : std::optional(go_back());
}

std::optional<Finding> StepLog::check_weights() {
  return entries_.empty() || is_finite(state_) ? std::nullopt : std::optional(go_back());
}

void StepLog::edit(std::function<void(State&)> change) {
  change(state_);
  edits_.push_back(std::move(change));
}

std::optional<Finding> StepLog::forget() {
  std::optional<Finding> fault = check_weights();
  clear();
  lifeline_.reset();
  return fault;
}

bool StepLog::is_full() const {
  if (std::ssize(entries_) >= kStepsBetweenCopies) return true;
  if (batch_bytes_ < kBatchBytesKept) return false;
  size_t state_bytes = 0;
  for (const auto& [key, tensor] : state_.variables) state_bytes += tensor.byte_size();
  return batch_bytes_ >= state_bytes;
}

Finding StepLog::go_back() {
  Finding finding = lifeline_->go_back(first_ + std::ssize(entries_) - 1);
  clear();
  lifeline_.reset();
  restart_count();
  return finding;
}

void StepLog::clear() {
  first_ += std::ssize(entries_);
  entries_.clear();
  edits_.clear();
  batch_bytes_ = 0;
}

void StepLog::run(int64_t position, const StepObserver* observer) {
  const Entry& entry = entries_[position - first_];
  for (const auto& change : entry.edits) change(state_);
  entry.step->frame.run(entry.batch, observer);
}

const Program& StepLog::program_at(int64_t position) const {
  return entries_[position - first_].step->plan.program;
}

std::string StepLog::name_of_step(int64_t position) const {
  return fmt::format("step {}", position + 1);
}

double StepLog::loss() const { return entries_.back().step->series.front().value(state_); }

}  // namespace trueshape::train
