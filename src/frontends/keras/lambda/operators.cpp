#include "frontends/keras/lambda/operators.h"

#include <algorithm>
#include <cmath>

#include "core/base/integers.h"
#include "core/base/word_list.h"

namespace trueshape::keras::lambda {
namespace {

// Python's integers have no limit. Up to this one they are also exact as doubles.
constexpr double kLargestInteger = 0x1p53;
constexpr int64_t kLongestSequence = 1'000;

[[noreturn]] void refuse_operands(std::string_view symbol, const Object& a, const Object& b) {
  refuse("applies `{}` to {} and {}", symbol, describe(a), describe(b));
}

// The remainder has the sign of the divisor.
double python_remainder(double a, double b) {
  const double remainder = std::fmod(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

std::optional<double> calculate(std::string_view symbol, double a, double b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "/") return a / b;
  if (symbol == "%") return python_remainder(a, b);
  if (symbol == "//") return std::round((a - python_remainder(a, b)) / b);
  if (symbol == "**") return std::pow(a, b);
  return std::nullopt;
}

Object on_numbers(std::string_view symbol, const Object& a, const Object& b) {
  const std::optional<double> result = calculate(symbol, a.as_number(), b.as_number());
  if (!result) refuse_operands(symbol, a, b);
  if (!std::isfinite(*result)) refuse("computes a number that is not finite");
  const bool is_whole =
      a.is_whole() && b.is_whole() && symbol != "/" && (symbol != "**" || b.integer >= 0);
  if (!is_whole) return real(*result);
  if (std::abs(a.as_number()) + std::abs(b.as_number()) + std::abs(*result) >= kLargestInteger)
    refuse("computes too large an integer");
  return integer(std::llround(*result));
}

Object on_sequences(std::string_view symbol, const Object& a, const Object& b) {
  Object result{a.kind};
  const auto append = [&](const Object& part) {
    result.items.insert(result.items.end(), part.items.begin(), part.items.end());
  };
  if (symbol == "+" && b.is_sequence()) {
    append(a);
    append(b);
    return result;
  }
  if (symbol != "*" || !b.is_whole()) refuse_operands(symbol, a, b);
  if (b.integer > kLongestSequence / static_cast<int64_t>(weight_of(a)))
    refuse("makes too long a sequence");
  for (int64_t i = 0; i < b.integer; ++i) append(a);
  return result;
}

Object on_tensors(Tracer& tracer, std::string_view symbol, const Object& a, const Object& b) {
  static constexpr std::pair<std::string_view, std::string_view> kFunctions[] = {
      {"+", "add"},        {"-", "subtract"},       {"*", "multiply"},    {"/", "truediv"},
      {"//", "floordiv"},  {"%", "floormod"},       {"**", "pow"},        {"@", "matmul"},
      {"<", "less"},       {"<=", "less_equal"},    {"==", "equal"},      {"!=", "not_equal"},
      {">", "greater"},    {">=", "greater_equal"}, {"&", "logical_and"}, {"|", "logical_or"},
      {"^", "logical_xor"}};
  const auto* function = std::ranges::find_if(
      kFunctions, [&](const auto& candidate) { return candidate.first == symbol; });
  const DType dtype = (a.is_tensor() ? a : b).tensor.dtype();
  const bool is_equality = is_among(symbol, "== !=");
  const bool suits = is_equality || (dtype == DType::kBool) == is_among(symbol, "& | ^");
  const bool has_array = a.is(Kind::kArray) || b.is(Kind::kArray);
  // The back ends of Keras 3 give a quotient of integers different dtypes.
  const bool needs_floats = has_array || (symbol == "/" && tracer.call().is_keras3());
  if (function == std::end(kFunctions) || !suits || a.is_none() || b.is_none() ||
      (needs_floats && !is_float(dtype))) {
    refuse_operands(symbol, a, b);
  }
  if (is_equality) tracer.require_tensorflow2(fmt::format("`{}` on tensors", symbol));
  const Objects operands = {as_list(a), as_list(b)};
  // This is how TensorFlow computes it. keras.ops.floor_divide may round otherwise.
  if (symbol == "//" && is_float(dtype))
    return tracer.tf("floor", {tracer.tf("truediv", operands)});
  return tracer.tf(function->second, operands);
}

Object slice_of_sequence(const Object& whole, const Object& slice) {
  const int64_t size = std::ssize(whole.items);
  const int64_t step = slice.items[2].is_none() ? 1 : slice.items[2].as_integer();
  if (step == 0 || step < -kLongestSequence || step > kLongestSequence)
    refuse("slices a sequence with a step of {}", step);
  // Going backwards, the ends of the sequence lie one place lower.
  const int64_t low = step > 0 ? 0 : -1;
  const auto bound = [&](const Object& given, bool is_high) {
    if (given.is_none()) return is_high ? size + low : low;
    const int64_t index = given.as_integer();
    return std::clamp(index < 0 ? index + size : index, low, size + low);
  };
  Object part{whole.kind};
  const int64_t stop = bound(slice.items[1], step > 0);
  for (int64_t i = bound(slice.items[0], step < 0); step > 0 ? i < stop : i > stop; i += step)
    part.items.push_back(whole.items[i]);
  return part;
}

Object item_of_sequence(const Object& whole, const Object& key) {
  if (key.is(Kind::kSlice)) return slice_of_sequence(whole, key);
  const int64_t size = std::ssize(whole.items);
  const int64_t index = key.as_integer();
  if (index < -size || index >= size)
    refuse("takes item {} of a sequence of {}", index, count_of(size, "item"));
  return whole.items[floor_mod(index, size)];
}

bool is_index(const Object& entry) {
  if (entry.is_tensor()) return is_integer(entry.tensor.dtype()) && entry.tensor.rank() == 0;
  return entry.is_none() || entry.is(Kind::kInteger);
}

// An ellipsis is written out, since not every file format can hold one.
Object item_of_tensor(Tracer& tracer, const Object& x, const Object& key) {
  if (key.is_tensor() && key.tensor.dtype() == DType::kBool) return tracer.tf("getitem", {x, key});
  Objects entries = key.is(Kind::kTuple) ? key.items : Objects{key};
  if (const auto ellipsis = std::ranges::find(entries, Kind::kEllipsis, &Object::kind);
      ellipsis != entries.end()) {
    const int64_t indexed =
        std::ssize(entries) - 1 - std::ranges::count_if(entries, &Object::is_none);
    entries.insert(entries.erase(ellipsis), std::max<int64_t>(x.tensor.rank() - indexed, 0),
                   sequence(Objects(3), Kind::kSlice));
  }
  for (const Object& entry : entries) {
    if (!(entry.is(Kind::kSlice) ? std::ranges::all_of(entry.items, is_index) : is_index(entry)))
      refuse("indexes a tensor with {}", describe(entry));
  }
  return tracer.tf("getitem", {x, sequence(std::move(entries))});
}

}  // namespace

Object unary(Tracer& tracer, std::string_view symbol, const Object& x) {
  if (x.is_number() && symbol != "~") return on_numbers("*", x, integer(symbol == "-" ? -1 : 1));
  if (!x.is_tensor() || (x.tensor.dtype() == DType::kBool) != (symbol == "~"))
    refuse("applies `{}` to {}", symbol, describe(x));
  return symbol == "+" ? x : tracer.tf(symbol == "-" ? "negative" : "logical_not", {x});
}

Object binary(Tracer& tracer, std::string_view symbol, const Object& a, const Object& b) {
  if (a.is_tensor() || b.is_tensor()) return on_tensors(tracer, symbol, a, b);
  if (a.is_number() && b.is_number()) return on_numbers(symbol, a, b);
  if (a.is_sequence()) return on_sequences(symbol, a, b);
  if (!b.is_sequence() || symbol != "*") refuse_operands(symbol, a, b);
  return on_sequences(symbol, b, a);
}

Object subscript(Tracer& tracer, const Object& whole, const Object& key) {
  if (whole.is_tensor()) return item_of_tensor(tracer, whole, key);
  if (whole.is_sequence()) return item_of_sequence(whole, key);
  const auto found = std::ranges::find(whole.keys, key.text);
  if (!key.is(Kind::kText) || found == whole.keys.end())
    refuse("indexes {} with {}", describe(whole), describe(key));
  return whole.items[found - whole.keys.begin()];
}

Objects iterate(Tracer& tracer, const Object& whole) {
  if (whole.is_sequence()) return whole.items;
  const bool has_rows = whole.is_tensor() && whole.tensor.rank() > 0 &&
                        whole.tensor.dim(0).is_constant() &&
                        whole.tensor.dim(0).value() <= kLongestSequence;
  if (!has_rows) refuse("takes the items of {}", describe(whole));
  Objects rows;
  for (int64_t i = 0; i < whole.tensor.dim(0).value(); ++i)
    rows.push_back(item_of_tensor(tracer, whole, integer(i)));
  return rows;
}

Object sizes_of(Tracer& tracer, const Object& x) {
  Object sizes{Kind::kTuple};
  for (const Dim& size : Shape(x.as_tensor().shape())) {
    const Object axis = integer(std::ssize(sizes.items));
    sizes.items.push_back(size.is_constant()
                              ? integer(size.value())
                              : item_of_tensor(tracer, tracer.tf("shape", {x}), axis));
  }
  return sizes;
}

Object as_list(Object object) {
  if (object.is(Kind::kArray)) object.kind = Kind::kList;
  return object;
}

}  // namespace trueshape::keras::lambda
