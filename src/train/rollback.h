// Going back from a loss that is not finite. Steps repeat exactly, so an occasional copy of the
// state and a log of the steps since then are enough to reach any state in between.
#pragma once

#include "train/compiled_step.h"

namespace trueshape::train {

// One step, in a form in which it can be taken again.
struct Batch {
  std::shared_ptr<CompiledStep> step;
  // Gives the step's parameters, with the same values each time.
  std::function<std::span<const Tensor>()> tensors;
  // The memory that `tensors` keeps alive.
  size_t bytes = 0;
};

// How far a training has come.
struct Position {
  int64_t epoch = 0;  // from 1, or 0 if no epoch has been begun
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
  // The state must outlive it.
  explicit Rollback(State& state) : state_(&state) {}

  // Call it before each step. Now and then it copies the state, and it returns false if it then
  // finds a number that is not finite.
  bool prepare();
  // Logs a step that has been taken from `position`, or an edit that has been made.
  void record(Batch batch, Position position);
  void record(Edit edit) { edits_.push_back(std::move(edit)); }

  // Whether the logged steps have left a number that is not finite in any rank's state.
  bool is_non_finite() const;
  // The latest step has given a loss or weights that are not finite. Takes the state back to the
  // last weights that are known to be good, and says which op began the fault.
  Finding roll_back();
  // Takes the state back to its last copy, without running anything.
  void restore();
  // Lets go of the copy and the log, and so of the way back.
  void forget();

 private:
  struct Entry {
    std::vector<Edit> edits;  // that came before it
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
  // Repeats a step, and describes the first op that spoils a number.
  Culprit watch(size_t index);

  State* state_;
  // The state before the first entry. There are no variables while they are the model's own.
  std::map<std::string, Tensor, std::less<>> variables_;
  std::optional<std::mt19937_64> random_;
  std::vector<Entry> log_;
  std::vector<Edit> edits_;  // since the last entry
  size_t logged_bytes_ = 0;
};

}  // namespace trueshape::train
