// When each node of a draft runs, under the control flow of TensorFlow 1.
//
// There a node runs if all that it reads or waits for is alive, so an edge may carry nothing but
// that fact. An edit that drops such an edge moves a node out of its branch or its loop.
#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// One condition for a tensor to be alive.
struct RunCondition {
  enum class Kind : uint8_t {
    kSide,       // the Switches on the predicate `name` take the way `port`
    kFrame,      // the loop `name` has been entered
    kIteration,  // and the tensor is computed anew each time round
  };

  Kind kind = Kind::kSide;
  std::string name;
  int port = 0;

  auto operator<=>(const RunCondition&) const = default;
};

using RunConditionSet = std::set<RunCondition>;

// The run conditions of each tensor in a pruned body, which must outlive this and keep its nodes in
// place.
class RunConditions {
 public:
  // TensorFlow.js differs in two ways. Its constants are alive from the start, whatever they wait
  // for, and to wait for a Switch is to wait for its first output.
  explicit RunConditions(const Nodes& body, Consumer rules = Consumer::kTensorFlow);

  // Of a tensor, or of a control edge.
  RunConditionSet of(std::string_view input) const;
  bool is_in_loop(std::string_view input) const;
  // Null for a function's argument.
  const NodeDef* source_of(std::string_view input) const;
  // Whether it is the Merge that stands for a loop's variable.
  bool starts_iteration(const NodeDef& node) const;

  // The control edges that keep a new node wherever `tensor` is alive. Any node that they need
  // goes to `added`.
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

// Drops each control edge that neither orders the uses of an array nor adds a run condition.
void drop_redundant_control_edges(GraphDraft& draft);

}  // namespace trueshape::converting
