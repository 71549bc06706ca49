// What the gradient of a loop needs from the loop, in one form for Scan and While.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::autodiff {

class Loop {
 public:
  explicit Loop(Node& node);

  // The body's parameters are the states and then one step of each sequence. Its results are the
  // states and then one step of each stack.
  const Block& body() const { return body_; }
  size_t state_count() const { return state_count_; }
  bool is_reversed() const { return is_reversed_; }

  // For each state, whether it both depends on one of `sources` and matters to an output that has a
  // gradient.
  std::vector<bool> states_between(Inputs sources, Inputs output_gradients) const;

  struct History {
    Dim steps;
    Values stacks;
  };
  // Makes the loop record `values` in every step, and returns them stacked along a new first axis.
  // The node gains outputs, so its values get new ids.
  History record_history(const Values& values);

 private:
  History record_in_scan(const Values& values);
  History record_in_while(const Values& values);
  std::optional<Dim> counted_steps(Value goes_on) const;
  void extend(std::shared_ptr<const Op> op);

  Node& node_;
  Block body_;
  size_t state_count_;
  bool is_reversed_ = false;
};

}  // namespace trueshape::autodiff
