// The functions that a Lambda may call and that are written in terms of those in signatures.h:
// Keras's back end, Python's built-ins, and those that the two libraries define differently.
#pragma once

#include <functional>

#include "frontends/keras/lambda/tracer.h"

namespace trueshape::keras::lambda {

struct Formula {
  // Is given a value for each parameter.
  using Body = std::function<Object(Tracer& tracer, const Objects& arguments)>;

  Parameters parameters;
  Body body;

  Object apply(Tracer& tracer, Given given, std::string_view name) const;
};

class FormulaTable {
 public:
  // Both strings are literals. `parameters` is as for parse_parameters.
  void add(std::string_view names, std::string_view parameters, const Formula::Body& body);
  // For functions that pass their arguments on in order. `pairs` has words such as
  // "K.sum:reduce_sum", which end in a function of TensorFlow.
  void forward(std::string_view pairs, std::string_view parameters);

  const Formula* find(std::string_view name) const;

 private:
  std::map<std::string_view, Formula> formulas_;
};

// By a name such as "K.sqrt" or "len". Null if there is none.
const Formula* find_formula(std::string_view name);

// Reads an argument that names a dtype.
DType dtype_named(const Object& name);

// Each of these adds the functions that one file in this folder defines.
void add_backend_formulas(FormulaTable& table);
void add_python_formulas(FormulaTable& table);
void add_tensor_formulas(FormulaTable& table);

}  // namespace trueshape::keras::lambda
