// Going back from a loss that is not finite. Steps repeat exactly, so an occasional copy of the
// state is enough to reach any later one.
#pragma once

#include "train/runner.h"

namespace trueshape::train {

class Lifeline {
 public:
  // The runner has not run yet, and must outlive this.
  explicit Lifeline(Runner& runner) : runner_(runner), random_(runner.state().random) {}

  // Copies the state from which the step at `position` will begin. If that is not finite, it
  // copies nothing and returns false.
  bool secure(int64_t position);
  bool state_is_finite() const;

  // The step at `position` has given a loss or weights that are not finite. Says which op began
  // it, and takes the runner back to before the step in which it did.
  Finding go_back(int64_t position);

 private:
  void rewind_to(int64_t position);
  // Runs the step, and describes the first op that spoils a number.
  std::optional<Finding> watch(int64_t position);

  Runner& runner_;
  int64_t position_ = 0;
  std::map<std::string, Tensor, std::less<>> variables_;  // empty while they are the model's own
  std::mt19937_64 random_;
};

}  // namespace trueshape::train
