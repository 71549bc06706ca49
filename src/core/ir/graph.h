// The one graph that every stage works on. It infers each node as the node is added, so whoever
// builds it can ask any value for its shape.
#pragma once

#include <deque>
#include <memory>
#include <string>

#include "core/base/function_ref.h"
#include "core/base/stored_tensor.h"
#include "core/ir/node.h"
#include "core/symbolic/condition.h"
#include "core/symbolic/symbols.h"

namespace trueshape {

// The user's layer or node that a sequence of core nodes was expanded from.
struct Origin {
  enum class Phase : uint8_t { kForward, kLoss, kGradient, kUpdate };

  std::string name;
  std::string op;  // "Conv2D"
  Values inputs;
  Phase phase = Phase::kForward;
  // Filled in by Graph::expand.
  OriginId parent = 0;
  Values outputs;
};

// A weight, or any other state that outlives a run.
struct Variable {
  // Unique in its model. It is how the document finds the variable again after training.
  std::string key;
  StoredTensor initial;
  bool trainable = false;
  // Whether any node writes the variable. If none does, it is treated as a constant.
  bool changes = false;
  OriginId origin = 0;
};
using VariableId = int;

// A finding, with what is needed to trace it to its cause.
struct Fault {
  Finding finding;
  OriginId origin = 0;
  // The demand that was refuted, if that is what happened.
  std::optional<Condition> refuted;
};

// Graph::require throws this when it proves that a demand cannot be met.
class RefutedDemand : public Error {
 public:
  RefutedDemand(Finding finding, Condition refuted) : Error(std::move(finding)), refuted(refuted) {}

  Condition refuted;
};

class Graph {
 public:
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  // --- Building. Prefer the functions of ops/, which call these. ---

  // Infers the node and appends it to the current block. Throws if its rule refuses the inputs.
  Node& add(std::shared_ptr<const Op> op, Values inputs, std::vector<Block> blocks = {});
  template <std::derived_from<Op> T>
  Node& add(T op, Values inputs) {
    return add(std::shared_ptr<const Op>(new T(std::move(op))), std::move(inputs));
  }

  // Adds a parameter to the current block. It defines any undefined symbols in `type`.
  Value parameter(Type type);
  // Adds a value of unknown shape.
  Value opaque(DType dtype = DType::kUnknown);
  // Adds an opaque value for the results of `failed`, which keeps the model's drawing connected.
  Value opaque(OriginId failed);
  // A block of the nodes that `build` adds, with the results that it returns.
  Block build_block(FunctionRef<Values()> build);

  // Runs `build` to expand one of the user's layers or nodes. If it throws an Error, that is
  // recorded as a fault under the user's names and nothing is returned. The caller then continues
  // with opaque values.
  std::optional<Values> expand(Origin origin, FunctionRef<Values()> build);

  // --- Demands. ---
  // A demand that is proved is dropped, one that is refuted throws, and any other becomes a Require
  // node. `message_format` is a literal that says what is wrong if the demand is not met, with {0}
  // and {1} for the two sizes.

  void require(const Condition& condition, const char* message_format,
               Code code = Code::kShapeMismatch);
  // Returns the simpler of the two.
  Dim require_equal(const Dim& a, const Dim& b, const char* message_format);
  void require_at_least(const Dim& a, const Dim& b, const char* message_format);
  // Returns a / b.
  Dim require_multiple(const Dim& a, const Dim& b, const char* message_format);

  // Returns a new symbol for a size that is known only at run time. The next node that has it in
  // its outputs defines it.
  Dim fresh_size(Interval bounds = {0, Interval::kUnbounded});

  // --- Findings. ---

  // Records a finding about the current origin, and goes on.
  void note(Finding finding);
  std::vector<Fault>& faults() { return faults_; }
  const std::vector<Fault>& faults() const { return faults_; }

  // --- Contents. ---

  // The main block's parameters are the model's inputs, and its results are the model's outputs.
  Block& main() { return main_; }
  const Block& main() const { return main_; }
  Symbols& symbols() { return symbols_; }
  const Symbols& symbols() const { return symbols_; }
  int value_count() const { return value_count_; }

  const std::deque<Origin>& origins() const { return origins_; }
  OriginId current_origin() const { return origin_; }

  // Returns the variable that already has this key, if there is one.
  VariableId add_variable(Variable variable);
  std::deque<Variable>& variables() { return variables_; }
  const std::deque<Variable>& variables() const { return variables_; }

  // The lengths of faults() and origins() at one moment. forget_since() uses it to undo a trial,
  // such as the first pass over a loop.
  struct Mark {
    size_t faults;
    size_t origins;
  };
  Mark mark() const { return {faults_.size(), origins_.size()}; }
  void forget_since(Mark mark);

  // While a Cursor exists, new nodes go to the end of `block` and belong to `origin`.
  class Cursor {
   public:
    Cursor(Graph& graph, Block& block, OriginId origin);
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor();

   private:
    Graph& graph_;
    Block* outer_block_;
    OriginId outer_origin_;
  };

 private:
  void define_symbols(Node& node);
  void record(Fault fault);

  Symbols symbols_;
  std::vector<bool> symbol_is_defined_;
  std::deque<Node> nodes_;
  std::deque<Origin> origins_;
  std::deque<Variable> variables_;
  std::map<std::string, VariableId, std::less<>> variable_ids_;
  std::vector<Fault> faults_;
  Block main_;
  Block* block_ = &main_;
  OriginId origin_ = 0;
  int value_count_ = 0;
};

}  // namespace trueshape
