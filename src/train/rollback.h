// Recovers from a loss that is not finite. Steps are deterministic, so an occasional snapshot of
// the state and a log of the steps since then are enough to reach any state in between.
#pragma once

#include "train/compiled_step.h"

namespace trueshape::train {

// A compiled step and its batch, which together allow the step to be replayed.
struct Batch {
  std::shared_ptr<CompiledStep> step;
  // Gives the step's parameters, with the same values each time.
  std::function<std::span<const Tensor>()> tensors;
  // The memory that `tensors` keeps alive.
  size_t bytes = 0;
};

// How far a training has come.
struct Position {
  int64_t epoch = 0;  // counts from 1, and is 0 before the first epoch
  int64_t steps_in_epoch = 0;
  int64_t steps = 0;  // in all epochs
};

// A change to the state between two steps.
using Edit = std::function<void(State&)>;

// Whether this rank's weights and optimizer hold only finite numbers.
bool is_finite(const State& state);

// With several ranks, all must make the same calls, except for restore().
class Rollback {
 public:
  // The state must outlive this object.
  explicit Rollback(State& state) : state_(&state) {}

  // Call this before each step. Now and then it takes a snapshot of the state, and it returns false
  // if the state then holds a number that is not finite.
  bool prepare();
  // Logs a step that has been taken from `position`, or an edit that has been made.
  void record(Batch batch, Position position);
  void record(Edit edit) { edits_.push_back(std::move(edit)); }

  // Whether the logged steps have left a number that is not finite in any rank's state.
  bool is_non_finite() const;
  // Call this when the latest step has given a loss or weights that are not finite. Takes the state
  // back to the last weights that are known to be good, and says which op began the fault.
  Finding roll_back();
  // Takes the state back to its last snapshot, without running anything.
  void restore();
  // Frees the snapshot and the log. The steps so far can then no longer be rolled back.
  void forget();

 private:
  struct Entry {
    std::vector<Edit> edits;  // made just before this step
    Batch batch;
    Position position;
  };

  struct Culprit {
    std::optional<Finding> finding;
    bool is_data = false;  // whether the op was given the bad number, and did not make it
  };

  bool is_full() const;
  void copy_state();
  void repeat(size_t index, const StepObserver* observer = nullptr);
  void rewind_to(size_t index);
  // Repeats a step, and describes the first op that gives NaN or a new infinity.
  Culprit watch(size_t index);

  State* state_;
  // The snapshot: the state before the first entry. `variables_` is empty if that state still has
  // the model's own values.
  std::map<std::string, Tensor, std::less<>> variables_;
  std::optional<std::mt19937_64> random_;
  std::vector<Entry> log_;
  std::vector<Edit> edits_;  // since the last entry
  size_t logged_bytes_ = 0;
};

}  // namespace trueshape::train
