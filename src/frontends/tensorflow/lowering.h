// What the walks over one graph and its functions share.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "frontends/tensorflow/operand.h"
#include "frontends/tensorflow/squeeze.h"
#include "frontends/tensorflow/v1_control_flow.h"

namespace trueshape::tensorflow {

class SavedState;

class Lowering {
 public:
  // Not an Error, so that it ends the whole lowering and not just one node's.
  struct TooLarge : std::exception {};

  // `changing` holds the keys of the variables that something is known to write. If `trains`, the
  // trainable ones change too.
  Lowering(Graph& graph, Library& library, SavedState& state, std::set<std::string> changing = {},
           bool trains = false, SizeGuess size_guess = SizeGuess::kNone);
  ~Lowering();

  Graph& graph() const { return graph_; }
  SavedState& state() const { return state_; }
  int64_t producer() const { return producer_; }
  SizeGuess size_guess() const { return size_guess_; }

  // Lowers the function of a branch or a loop into the current block.
  Operands call(const std::string& function, const Operands& arguments);

  // A tensor, or the present value of a TensorFlow 1 variable.
  Value tensor(const Operand& operand);
  // `operand` itself, unless it is such a variable.
  Operand read_if_variable(const Operand& operand);

  VariableId variable(Handle handle);
  void write(Handle handle, Value value);
  // A constant of a frozen graph that training may move.
  Value weight(const NodeDef& constant, bool trainable);
  // A variable is taken for a constant until a write is met. If this has grown, lower again.
  const std::set<std::string>& changing() const { return changing_; }

  // Whether nodes are inside a loop, or a branch that may not be taken.
  bool is_in_block() const { return blocks_ > 0; }
  bool is_in_branch() const { return blocks_ > loops_; }

  // Counts one node against the limit that keeps a hostile graph from taking for ever.
  void count_node();

  // While it lives, nodes are inside a loop or a branch.
  class Nesting {
   public:
    Nesting(Lowering& lowering, bool is_block, bool is_loop = false);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting();

   private:
    Lowering& lowering_;
    int blocks_;
    int loops_;
  };

 private:
  struct Routine;

  Graph& graph_;
  Library& library_;
  SavedState& state_;
  std::set<std::string> changing_;
  bool trains_;
  SizeGuess size_guess_;
  bool has_warned_of_saver_ = false;
  int64_t producer_;
  std::map<const NodeDef*, VariableId> variables_;
  std::map<std::string, std::unique_ptr<Routine>> routines_;
  int depth_ = 0;
  int blocks_ = 0;
  int loops_ = 0;  // among those
  int64_t node_count_ = 0;
};

}  // namespace trueshape::tensorflow
