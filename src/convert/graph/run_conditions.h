// Works out when each node of a draft runs, under the control flow of TensorFlow 1.
//
// A node there runs only if all its data and control inputs are alive, so an edge may exist only to
// pass on that condition. An edit that drops such an edge moves a node out of its branch or its
// loop.
#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// One condition for a tensor to be alive.
struct RunCondition {
  enum class Kind : uint8_t {
    kSide,       // Switches on the predicate `name` take output `port`
    kFrame,      // the loop `name` has been entered
    kIteration,  // the tensor is recomputed in each iteration of loop `name`
  };

  Kind kind = Kind::kSide;
  std::string name;
  int port = 0;

  auto operator<=>(const RunCondition&) const = default;
};

using RunConditionSet = std::set<RunCondition>;

// The run conditions of each tensor in a pruned body. The body must outlive this object, and its
// nodes must not move.
class RunConditions {
 public:
  // TensorFlow.js's `rules` differ in two ways. Its constants are alive from the start, whatever
  // their control inputs, and a control edge from a Switch depends on the Switch's first output.
  explicit RunConditions(const Nodes& body, Consumer rules = Consumer::kTensorFlow);

  // The run conditions of a tensor or of a control edge.
  RunConditionSet of(std::string_view input) const;
  bool is_in_loop(std::string_view input) const;
  // Null for a function's argument.
  const NodeDef* source_of(std::string_view input) const;
  // Whether it is the Merge that stands for a loop's variable.
  bool starts_iteration(const NodeDef& node) const;

  // The control edges that make a new node run exactly when `tensor` is alive. Any helper node that
  // they need is appended to `added`.
  std::vector<std::string> control_edges_for(const std::string& tensor, GraphDraft& draft,
                                             Nodes& added) const;

 private:
  RunConditionSet derive(const NodeDef& node) const;
  RunConditionSet of_all(std::span<const std::string> inputs) const;
  const NodeDef* entry_before(const NodeDef& node) const;

  const Nodes& body_;
  Consumer rules_;
  Positions positions_;
  std::vector<RunConditionSet> run_conditions_;
};

// Drops each control edge that neither orders TensorArray ops nor adds a run condition.
void drop_redundant_control_edges(GraphDraft& draft);

}  // namespace trueshape::converting
