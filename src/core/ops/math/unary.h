// Functions of one element.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

struct Unary final : Op {
  enum class Function : uint8_t {
    kNeg,
    kAbs,
    kSign,
    kNot,  // logical for bool, bitwise for integers
    kFloor,
    kCeil,
    kRound,  // ties to even
    kSqrt,
    kRsqrt,
    kExp,
    kExpm1,
    kLog,
    kLog1p,
    kSin,
    kCos,
    kTan,
    kAsin,
    kAcos,
    kAtan,
    kSinh,
    kCosh,
    kTanh,
    kAsinh,
    kAcosh,
    kAtanh,
    kErf,
    kErfc,
    kLgamma,
    kSigmoid,
    kSoftplus,
    kRelu,
    kRelu6,
    kElu,
    kConjugate,
  };

  explicit Unary(Function function) : function(function) {}

  std::string_view name() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;

  Function function;
};

// Converts as tf.cast does: floats truncate, and a complex number gives its real part.
struct Cast final : Op {
  explicit Cast(DType to) : to(to) {}

  std::string_view name() const override { return "Cast"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;

  DType to;
};

Value unary(Unary::Function function, Value x);
Value cast(Value x, DType to);

inline Value abs(Value x) { return unary(Unary::Function::kAbs, x); }
inline Value sign(Value x) { return unary(Unary::Function::kSign, x); }
inline Value logical_not(Value x) { return unary(Unary::Function::kNot, x); }
inline Value floor(Value x) { return unary(Unary::Function::kFloor, x); }
inline Value ceil(Value x) { return unary(Unary::Function::kCeil, x); }
inline Value round(Value x) { return unary(Unary::Function::kRound, x); }
inline Value sqrt(Value x) { return unary(Unary::Function::kSqrt, x); }
inline Value rsqrt(Value x) { return unary(Unary::Function::kRsqrt, x); }
inline Value exp(Value x) { return unary(Unary::Function::kExp, x); }
inline Value log(Value x) { return unary(Unary::Function::kLog, x); }
inline Value tanh(Value x) { return unary(Unary::Function::kTanh, x); }
inline Value sigmoid(Value x) { return unary(Unary::Function::kSigmoid, x); }
inline Value softplus(Value x) { return unary(Unary::Function::kSoftplus, x); }
inline Value relu(Value x) { return unary(Unary::Function::kRelu, x); }
inline Value relu6(Value x) { return unary(Unary::Function::kRelu6, x); }
inline Value elu(Value x) { return unary(Unary::Function::kElu, x); }

}  // namespace trueshape::ops
