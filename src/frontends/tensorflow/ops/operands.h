// Reading the operands that are really an op's settings. `role` names each in a finding.
#pragma once

#include "core/ops/array/movement.h"
#include "frontends/tensorflow/op_call.h"

namespace trueshape::tensorflow {

// `x` as a scalar. The lenient version also accepts a vector of one element, as older ops do.
Value scalar_operand(Value x, std::string_view role);
Value lenient_scalar_operand(Value x, std::string_view role);

// The operands of these functions must be constants.
int64_t constant_integer(Value x, std::string_view role);
// From a scalar or a vector.
std::vector<int64_t> constant_integers(Value x, std::string_view role);

// These operands may depend on the inputs' sizes, or on data. Sizes and shapes must not be
// negative.
Dim size_operand(Value x, std::string_view role);
Dim integer_operand(Value x, std::string_view role);
Shape shape_operand(Value x, std::string_view role);
Shape integers_operand(Value x, std::string_view role);

struct Margins {
  Shape before;
  Shape after;
};
// From a matrix that has a row of two sizes for each of `axes` axes.
Margins margins_operand(Value x, int axes, std::string_view role);

void require_bool(Value x, std::string_view role);

// Requires [low, high) to hold an integer to draw, unless the result, of this `shape`, is empty.
void require_choice_between(Value low, Value high, const Shape& shape);

// The position of the attribute's text among `choices`. The first is the default.
int choice_of(const OpCall& call, std::string_view attribute,
              std::initializer_list<std::string_view> choices);

// Axes [first, last) of `shape`, and those from `first` on.
Shape part_of(const Shape& shape, int64_t first, int64_t last);
Shape part_of(const Shape& shape, int64_t first);
Shape joined(std::initializer_list<Shape> parts);

// The vector `x` in the shape that broadcasts along `axis` of a tensor of `rank` axes.
Value along_axis(Value x, int64_t axis, int rank);

// Row minus column, for each place in the matrices of `x`.
Value distance_below_diagonal(Value x);

}  // namespace trueshape::tensorflow
