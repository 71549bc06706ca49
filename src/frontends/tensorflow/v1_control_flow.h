// Recovers structured loops and conditionals from TensorFlow 1's control flow.
//
// In TensorFlow 1, a Switch sends a tensor down one of two edges, and everything downstream of the
// other edge is dead. A Merge takes the input that is alive. A loop is a frame of such nodes with a
// cycle.
#pragma once

#include <map>
#include <vector>

#include "frontends/tensorflow/flat_graph.h"

namespace trueshape::tensorflow {

struct Loop {
  struct Variable {
    int merge = 0;  // stands for the variable inside the loop
    Edge first;
    Edge next;
  };

  std::vector<int> entries;  // every Enter
  std::vector<Variable> variables;
  int condition = -1;                      // the LoopCond
  std::vector<std::pair<int, int>> exits;  // each Exit, with the variable whose last value it is
  std::vector<int> outside;                // what must have run before it
};

// The number of outputs of a Switch. A _SwitchN uses its last output for an index that is out of
// range.
int switch_output_count(const NodeDef& fork);

// A condition for a tensor to be alive: the Switches on `predicate` take the output `port`, of
// `ways` outputs in all.
struct Guard {
  Edge predicate;
  int port = 0;
  int ways = 2;

  auto operator<=>(const Guard&) const = default;
};
// Sorted.
using Guards = std::vector<Guard>;

// Merges that the same guards decide, none of which depends on another.
struct Conditional {
  struct Result {
    int merge = 0;
    std::vector<int64_t> inputs;  // for each side, the index of its input to the Merge
  };

  // Whether there is one predicate, whose value is the index of the side to take.
  bool is_by_index() const;

  Guards sides;
  std::vector<Result> results;
  std::vector<int> outside;
};

class V1ControlFlow {
 public:
  // `graph` must be complete.
  explicit V1ControlFlow(const FlatGraph& graph);

  // The loop that `vertex` is an Exit of, or the conditional that it is a Merge of, or null.
  const Loop* loop_of(int vertex) const;
  const Conditional* conditional_of(int vertex) const;

  // What must run before `vertex`, when each loop and conditional counts as one step.
  std::vector<int> prerequisites(int vertex) const;

  // Whether `vertex` is an Enter or a loop's Merge, where each iteration of a loop starts.
  bool starts_iteration(int vertex) const;

  Guards guards_of(Edge edge) const;

 private:
  static constexpr std::string_view kMerge = "Merge RefMerge";
  static constexpr std::string_view kSwitch = "Switch RefSwitch _SwitchN";
  void find_loops();
  void add_exit(int exit, const std::map<int, std::pair<int, int>>& variables);
  std::vector<int> sorted() const;
  Guards derive_guards(int vertex) const;
  void find_conditionals(const std::vector<int>& order);
  std::optional<Conditional> conditional_at(int merge) const;
  void add_conditionals(const Conditional& all, const std::vector<int>& order,
                        const std::vector<int>& positions);
  std::vector<int> outside_of(const Conditional& conditional) const;
  bool is_conditional_switch(int vertex) const;
  bool is_loop_merge(int vertex) const;

  const FlatGraph& graph_;
  std::vector<Loop> loops_;
  std::vector<Conditional> conditionals_;
  std::map<int, int> loop_by_exit_;
  std::map<int, int> conditional_by_merge_;
  std::vector<Guards> guards_;  // by vertex; none at all in a graph without a Switch
};

}  // namespace trueshape::tensorflow
