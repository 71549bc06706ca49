// Python's built-in functions, and the functions of `math` and NumPy on single numbers.
#include <algorithm>
#include <cmath>

#include "frontends/keras/lambda/formulas.h"
#include "frontends/keras/lambda/operators.h"

namespace trueshape::keras::lambda {
namespace {

Object truncated(double number) {
  if (std::isnan(number) || std::abs(number) >= 0x1p53) refuse("computes too large an integer");
  return integer(static_cast<int64_t>(number));
}

Formula::Body of_number(double (*function)(double)) {
  return [function](Tracer&, const Objects& a) {
    const double result = function(a[0].as_number());
    if (!std::isfinite(result)) refuse("computes a number that is not finite");
    return real(result);
  };
}

// A star import from Keras's back end hides Python's `sum`, `min` and `max`. They are accepted only
// with arguments that would make no sense there.
Object python_sum(Tracer& tracer, const Objects& a) {
  if (!a[0].is_sequence() || a[0].items.empty()) refuse("takes the `sum` of {}", describe(a[0]));
  Object total = integer(0);
  for (const Object& item : a[0].items) total = binary(tracer, "+", total, item);
  return total;
}

Object magnitude(Tracer& tracer, const Objects& a) {
  if (a[0].is_tensor()) return tracer.tf("abs", a);
  return unary(tracer, a[0].as_number() < 0 ? "-" : "+", a[0]);
}

Object product_of_sizes(Tracer& tracer, const Objects& a) {
  if (!a[0].is_sequence()) refuse("takes the product of {}", describe(a[0]));
  Object product = integer(1);
  for (const Object& item : a[0].items)
    product = binary(tracer, "*", product, integer(item.as_integer()));
  return product;
}

Object numpy_array(Tracer&, const Objects& a) {
  if (!a[0].is_sequence() || (!a[1].is_none() && !is_float(dtype_named(a[1]))))
    refuse("makes a NumPy array that is not a plain list of numbers");
  return sequence(a[0].items, Kind::kArray);
}

}  // namespace

void add_python_formulas(FormulaTable& table) {
  using A = const Objects&;
  table.add("abs", "x", magnitude);
  table.add("float", "x", [](Tracer&, A a) { return real(a[0].as_number()); });
  table.add("int", "x", [](Tracer&, A a) { return truncated(a[0].as_number()); });
  table.add("len", "x", [](Tracer& t, A a) { return integer(std::ssize(iterate(t, a[0]))); });
  table.add("list", "x", [](Tracer& t, A a) { return sequence(iterate(t, a[0])); });
  table.add("tuple", "x", [](Tracer& t, A a) { return sequence(iterate(t, a[0]), Kind::kTuple); });
  table.add("sum", "x", python_sum);
  table.add("max", "x y",
            [](Tracer&, A a) { return a[a[1].as_number() > a[0].as_number() ? 1 : 0]; });
  table.add("min", "x y",
            [](Tracer&, A a) { return a[a[1].as_number() < a[0].as_number() ? 1 : 0]; });
  table.add("pow", "x y", [](Tracer& t, A a) { return binary(t, "**", a[0], a[1]); });

  table.add("math.ceil", "x", [](Tracer&, A a) { return truncated(std::ceil(a[0].as_number())); });
  table.add("math.floor", "x",
            [](Tracer&, A a) { return truncated(std::floor(a[0].as_number())); });
  table.add("math.exp np.exp", "x", of_number([](double x) { return std::exp(x); }));
  table.add("math.log np.log", "x", of_number([](double x) { return std::log(x); }));
  table.add("math.sqrt np.sqrt", "x", of_number([](double x) { return std::sqrt(x); }));
  table.add("math.prod np.prod", "x", product_of_sizes);
  table.add("np.array np.asarray", "x dtype=null", numpy_array);
}

}  // namespace trueshape::keras::lambda
