// Builds what a Lambda does to tensors, and keeps a list of those steps for conversion.
#pragma once

#include "frontends/keras/lambda/signatures.h"

namespace trueshape::keras::lambda {

// One call of a function of TensorFlow or keras.ops.
struct Step {
  const Signature* function = nullptr;
  std::vector<Operand> arguments;  // one for each parameter
  Values results;

  // Whether it is one of these functions of TensorFlow, or a counterpart: is("add subtract").
  bool is(std::string_view names) const;
};

// The arguments as a node of a model is given them. The keywords of a keras.ops function are the
// settings of its node.
Arguments node_arguments(const Step& step);

// Expands the step into core ops, in the graph of `call`.
Operand expand_step(const LayerCall& call, const Step& step);

// The dtype of the tensors that the step's parameters must share, or kUnknown if it has none. Empty
// if TensorFlow would not take these arguments together.
std::optional<DType> shared_dtype(const Step& step);

// A list of the items, which is a constant if they all are.
Operand pack(std::vector<Operand> items);

class Tracer {
 public:
  explicit Tracer(const LayerCall& call) : call_(call) {}

  const LayerCall& call() const { return call_; }
  std::vector<Step>& steps() { return steps_; }

  // `arguments` has a value for each parameter.
  Object apply(const Signature& function, const Objects& arguments);
  // Calls a function of TensorFlow by position: tf("reduce_sum", {x, axis}).
  Object tf(std::string_view name, Objects arguments);
  // Returns a tensor of that dtype unchanged, as TensorFlow does.
  Object cast(const Object& x, DType dtype);

  // Refuses `what`, whose meaning changed in TensorFlow 2, if TensorFlow 1 may have run the model.
  void require_tensorflow2(std::string_view what) const;

 private:
  const LayerCall& call_;
  std::vector<Step> steps_;
};

}  // namespace trueshape::keras::lambda
