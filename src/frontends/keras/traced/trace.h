// One run of a user's Python code, as TensorFlow recorded it for arguments of certain shapes.
#pragma once

#include "frontends/keras/layer_call.h"
#include "frontends/tensorflow/lowering.h"

namespace trueshape::keras {

// Spells `operand` for the tracer. Its tensors and masks are appended to `tensors`, and the result
// refers to them by position.
Json encode_operand(const Operand& operand, Values& tensors);
Operand decode_operand(const Json& structure, const Values& tensors);

// Stand-ins for tensors that cannot be computed, with the types that TensorFlow gives them. A first
// size that TensorFlow leaves free is taken from `like`, if that is given.
Values stand_ins(Graph& graph, const Json& types, Value like);

// Says whether the tracer should leave this axis of a tensor free, as Keras would.
using IsFree = FunctionRef<bool(Value tensor, int axis)>;

class Trace {
 public:
  // Has the part with this annotation traced on `inputs`, which `request` refers to by position.
  Trace(const Json& annotation, Json request, Values inputs, IsFree is_free);

  // What the tracer says about the graph.
  const Json& facts() const { return facts_; }

  // Adds the graph's ops to the current origin, and returns its results. Throws if the code raised.
  Values lower(Graph& graph, tensorflow::Surroundings& surroundings) const;

 private:
  [[noreturn]] void report_failure() const;

  Values inputs_;
  Json facts_;
  tensorflow::GraphDef graph_;
};

}  // namespace trueshape::keras
