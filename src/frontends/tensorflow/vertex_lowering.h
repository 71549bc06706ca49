// Lowers the vertices of a flat graph as they are asked for, each after what it depends on.
#pragma once

#include "frontends/tensorflow/frozen_weights.h"
#include "frontends/tensorflow/lowering.h"

namespace trueshape::tensorflow {

class VertexLowering {
 public:
  VertexLowering(Lowering& lowering, const FlatGraph& graph, const V1ControlFlow& flow,
                 WeightRoles weights = {});

  // Gives a vertex its outputs, so that it is not run.
  void bind(int vertex, Operands outputs);
  void run(int vertex);
  // Opaque if its node is at fault.
  Operand operand(Edge edge);
  Value tensor(Edge edge) { return lowering_.tensor(operand(edge)); }
  // Whether `guard` holds, as a bool scalar.
  Value holds(const Guard& guard);

 private:
  enum class State : uint8_t { kWaiting, kStarted, kDone, kFailed };

  struct Slot {
    State state = State::kWaiting;
    Operands outputs;
    OriginId origin = 0;  // of a single node
  };

  // Vertices that are lowered while a Scope exists belong to a block, and are forgotten when the
  // Scope ends.
  class Scope;

  void lower(int vertex);
  void lower_node(int vertex);
  void lower_loop(const Loop& loop);
  Value way_taken(const Guard& guard);
  Value side_taken(const Conditional& conditional);
  void lower_conditional(const Conditional& conditional);
  void settle(int vertex, std::optional<Operands> outputs);
  std::optional<Operands> expand(const NodeDef& node, std::string_view op, Values inputs,
                                 FunctionRef<Operands()> build);

  Lowering& lowering_;
  const FlatGraph& graph_;
  const V1ControlFlow& flow_;
  WeightRoles weights_;
  std::vector<Slot> slots_;
  std::vector<int> trail_;  // the vertices whose slots are in use, in order
};

}  // namespace trueshape::tensorflow
