// Arithmetic on two operands of one dtype, which broadcast against each other.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

struct Binary final : Op {
  enum class Function : uint8_t {
    kAdd,  // also joins strings
    kSub,
    kMul,
    kDiv,  // integers truncate
    kFloorDiv,
    kFloorMod,     // has the divisor's sign
    kTruncateMod,  // has the dividend's sign
    kPow,
    kMin,  // kMin and kMax both propagate NaN
    kMax,
    kAtan2,
    kPrelu,  // a > 0 ? a : a * b
    kAnd,    // logical for bool, bitwise for integers
    kOr,
    kXor,
  };

  explicit Binary(Function function) : function(function) {}

  std::string_view name() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;

  Function function;
};

Value binary(Binary::Function function, Value a, Value b);

// The same arithmetic on symbolic sizes. Empty if the result cannot be expressed as a size.
std::optional<Element> combine_sizes(Binary::Function function, const Element& a, const Element& b,
                                     DType dtype);

// Op::elements for an op that broadcasts: `combine` gets one element of each input.
std::optional<Elements> combine_elements(
    const Node& node, FunctionRef<std::optional<Element>(const Elements& operands)> combine);

inline Value minimum(Value a, Value b) { return binary(Binary::Function::kMin, a, b); }
inline Value maximum(Value a, Value b) { return binary(Binary::Function::kMax, a, b); }
inline Value pow(Value a, Value b) { return binary(Binary::Function::kPow, a, b); }
inline Value prelu(Value x, Value slope) { return binary(Binary::Function::kPrelu, x, slope); }
inline Value logical_and(Value a, Value b) { return binary(Binary::Function::kAnd, a, b); }
inline Value logical_or(Value a, Value b) { return binary(Binary::Function::kOr, a, b); }
inline Value square(Value x) { return binary(Binary::Function::kMul, x, x); }
Value minimum(Value a, double b);
Value maximum(Value a, double b);
Value clip(Value x, double low, double high);

}  // namespace trueshape::ops

namespace trueshape {

// A plain number takes the dtype of the other operand.
Value operator-(Value x);
Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);
Value operator+(Value a, double b);
Value operator-(Value a, double b);
Value operator*(Value a, double b);
Value operator/(Value a, double b);
Value operator+(double a, Value b);
Value operator-(double a, Value b);
Value operator*(double a, Value b);
Value operator/(double a, Value b);

}  // namespace trueshape
