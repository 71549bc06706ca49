// One call of a function on a model's tensors: a TensorFlow function in Keras 2 (TFOpLambda), or a
// keras.ops function in Keras 3. The two mostly agree, so one expansion serves both.
#pragma once

#include <map>

#include "core/ops/core.h"
#include "frontends/keras/layer_call.h"
#include "frontends/keras/literals.h"
#include "frontends/tensorflow/attribute.h"

namespace trueshape::keras {

enum class Library : uint8_t { kTensorFlow, kKerasOps };

// Arguments are looked up by parameter name, whether they came by position, by keyword or in the
// configuration. Constants can also be read from `config`, like the settings of a layer.
class FunctionCall : public LayerCall {
 public:
  using Operands = std::map<std::string, Operand, std::less<>>;

  FunctionCall(const LayerCall& call, const Operands& operands, Library library)
      : LayerCall(call), operands_(&operands), library_(library) {}

  // Whether the function follows keras.ops. A Lambda may call TensorFlow in a model of Keras 3.
  bool is_keras_op() const { return library_ == Library::kKerasOps; }

  // Returns None if the argument was not given.
  const Operand& operand(std::string_view name) const;
  bool has(std::string_view name) const { return !operand(name).is_none(); }

  Value operator[](std::string_view name) const { return tensor(name, DType::kUnknown); }
  Value tensor(std::string_view name, DType dtype) const;
  // Uses `fallback` if the argument was not given.
  Value tensor(std::string_view name, DType dtype, double fallback) const;
  // Integers and booleans become float32.
  Value floats(std::string_view name) const;
  // Promotes several arguments, or the items of one list argument, to a common dtype.
  Values together(std::initializer_list<std::string_view> names) const;
  Values list(std::string_view name) const {
    return promoted_tensors(*this, items_of(operand(name)));
  }
  // Reads an argument as integers, which may be expressions of tensor sizes.
  Shape integers(std::string_view name) const { return ops::read_integers((*this)[name]); }

  // The axes in the "axis" argument, or all the axes of `x` if it is not given.
  ops::Axes axes(Value x) const;
  // The dtype that the caller asked for. Results are cast to it after the expansion.
  DType result_dtype(DType fallback) const;

  // Expands the TensorFlow op of this name, and returns its first output.
  Value op(std::string_view name, Values inputs,
           const tensorflow::Attributes& attributes = {}) const;

 private:
  const Operands* operands_;
  Library library_;
};

Value as_floats(Value x);
Result list_of(const Values& values);

}  // namespace trueshape::keras
