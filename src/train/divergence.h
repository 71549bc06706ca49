// Going back from a loss that is not finite. Steps repeat exactly, so an occasional copy of the
// state is enough to reach any later one.
#pragma once

#include "engine/runtime/frame.h"

namespace trueshape::train {

// Copying the state costs less than a step, and going back repeats at most this many.
constexpr int64_t kStepsBetweenCopies = 256;

// The steps of a training, numbered from 0, each of which can be taken again.
class Steps {
 public:
  Steps() = default;
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;
  virtual ~Steps() = default;

  virtual void run(int64_t position, const StepObserver* observer) = 0;
  virtual const Program& program_at(int64_t position) const = 0;
  // "step 3 of epoch 1".
  virtual std::string name_of_step(int64_t position) const = 0;
  virtual State& state() = 0;
  // Over the epoch so far.
  virtual double loss() const = 0;
};

// Of this rank's weights and optimizer alone.
bool is_finite(const State& state);

class Lifeline {
 public:
  // `steps` must outlive this. If any has run, secure() must be called before the next.
  explicit Lifeline(Steps& steps) : steps_(steps), random_(steps.state().random) {}

  // Copies the state from which the step at `position` will begin. If that is not finite, it
  // copies nothing and returns false.
  bool secure(int64_t position);
  bool state_is_finite() const;

  // The step at `position` has given a loss or weights that are not finite. Says which op began
  // it, and takes the state back to the last weights that are known to be good.
  Finding go_back(int64_t position);
  // Takes the state back to the last copy, without running anything.
  void restore();

 private:
  void rewind_to(int64_t position);
  // Runs the step, and describes the first op that spoils a number.
  std::optional<Finding> watch(int64_t position);

  Steps& steps_;
  int64_t position_ = 0;
  std::map<std::string, Tensor, std::less<>> variables_;  // empty while they are the model's own
  std::mt19937_64 random_;
  bool data_is_to_blame_ = false;  // for what watch() last found
};

}  // namespace trueshape::train
