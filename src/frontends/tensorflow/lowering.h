// The state that is shared while one graph and its functions are lowered.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "frontends/tensorflow/operand.h"
#include "frontends/tensorflow/squeeze.h"
#include "frontends/tensorflow/v1_control_flow.h"

namespace trueshape::tensorflow {

class NodeCall;
class SavedState;

// What a graph that was traced from a part of a Keras model takes from the rest of that model.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  // `variable` is a VarHandleOp.
  virtual Value read(const NodeDef& variable) = 0;
  virtual void write(const NodeDef& variable, Value value) = 0;
  // Expands a node whose op is kCallLayer.
  virtual Values call_layer(const NodeCall& call) = 0;
};

constexpr std::string_view kCallLayer = "CallLayer";

class Lowering {
 public:
  // Not an Error, so that it ends the whole lowering and not just one node's.
  struct TooLarge : std::exception {};

  // `changing` holds the keys of the variables that are known to be written. If `trains` is set,
  // the trainable variables change too.
  Lowering(Graph& graph, Library& library, SavedState& state, std::set<std::string> changing = {},
           bool trains = false, SizeGuess size_guess = SizeGuess::kNone);
  // For a traced graph. Its nodes belong to the current origin, unless they may never run.
  Lowering(Graph& graph, Library& library, Surroundings& surroundings);
  ~Lowering();

  Graph& graph() const { return graph_; }
  SavedState& state() const;
  // Null unless the graph is a traced one.
  Surroundings* surroundings() const { return surroundings_; }
  int64_t producer() const { return producer_; }
  SizeGuess size_guess() const { return size_guess_; }

  // Lowers the function of a branch or a loop into the current block.
  Operands call(const std::string& function, const Operands& arguments);

  // A tensor, or the present value of a TensorFlow 1 variable.
  Value tensor(const Operand& operand);
  // Reads `operand` if it is a TensorFlow 1 variable, and otherwise returns it unchanged.
  Operand read_if_variable(const Operand& operand);

  void declare(Handle handle);
  Value read(Handle handle);
  void write(Handle handle, Value value);
  // Turns a constant of a frozen graph into a variable, so that training can update it.
  Value weight(const NodeDef& constant, bool trainable);
  // The keys of the variables that are written. A variable is treated as a constant until a write
  // is found, so the graph must be lowered again if this set has grown.
  const std::set<std::string>& changing() const { return changing_; }

  // Whether nodes are inside a loop, or a branch that may not be taken.
  bool is_in_block() const { return blocks_ > 0; }
  bool is_in_branch() const { return blocks_ > loops_; }

  // Counts one node toward the limit that bounds the time spent on a malicious graph.
  void count_node();

  // While this object exists, nodes are lowered one level deeper, and in a loop or branch if
  // `is_block` is set.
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

  VariableId variable(Handle handle);

  Graph& graph_;
  Library& library_;
  SavedState* state_ = nullptr;
  Surroundings* surroundings_ = nullptr;
  std::set<std::string> changing_;
  bool trains_ = false;
  SizeGuess size_guess_ = SizeGuess::kNone;
  bool has_warned_of_saver_ = false;
  int64_t producer_;
  std::map<const NodeDef*, VariableId> variables_;
  std::map<std::string, std::unique_ptr<Routine>> routines_;
  int depth_ = 0;
  int blocks_ = 0;
  int loops_ = 0;  // how many of `blocks_` are loops
  int64_t node_count_ = 0;
};

}  // namespace trueshape::tensorflow
