#include "frontends/keras/lambda/formulas.h"

#include <algorithm>

#include "frontends/tensorflow/op_table.h"

namespace trueshape::keras::lambda {

Object Formula::apply(Tracer& tracer, Given given, std::string_view name) const {
  // A spread parameter takes all the remaining arguments.
  const bool takes_rest = !parameters.empty() && parameters.back().is_spread;
  if (takes_rest && given.keywords.empty() && given.values.size() >= parameters.size()) {
    Object rest = sequence({given.values.begin() + parameters.size() - 1, given.values.end()});
    given.values.resize(parameters.size());
    given.values.back() = std::move(rest);
  }
  return body(tracer, lambda::bind(parameters, std::move(given), name));
}

void FormulaTable::add(std::string_view names, std::string_view parameters,
                       const Formula::Body& body) {
  for (const std::string_view name : tensorflow::words_of(names))
    formulas_[name] = {parse_parameters(parameters), body};
}

void FormulaTable::forward(std::string_view pairs, std::string_view parameters) {
  for (const std::string_view pair : tensorflow::words_of(pairs)) {
    const size_t colon = pair.find(':');
    add(pair.substr(0, colon), parameters,
        [name = pair.substr(colon + 1)](Tracer& tracer, const Objects& arguments) {
          return tracer.tf(name, arguments);
        });
  }
}

const Formula* FormulaTable::find(std::string_view name) const {
  const auto found = formulas_.find(name);
  return found == formulas_.end() ? nullptr : &found->second;
}

const Formula* find_formula(std::string_view name) {
  static const FormulaTable table = [] {
    FormulaTable all;
    add_backend_formulas(all);
    add_python_formulas(all);
    add_tensor_formulas(all);
    return all;
  }();
  return table.find(name);
}

DType dtype_named(const Object& name) {
  // Python's own `float` and `int` mean different dtypes in different libraries.
  if (!name.is(Kind::kText)) refuse("has {} in place of a dtype", describe(name));
  const std::optional<DType> dtype =
      name.text == "float" ? DType::kFloat32 : parse_dtype(name.text);
  if (!dtype) refuse("names the dtype `{:.100}`, which is not supported", name.text);
  return *dtype;
}

}  // namespace trueshape::keras::lambda
