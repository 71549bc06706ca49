#include "frontends/keras/lambda/tracer.h"

#include <algorithm>

#include "core/base/word_list.h"
#include "frontends/keras/functions/function_table.h"
#include "frontends/keras/release.h"

namespace trueshape::keras::lambda {
namespace {

// Keras 2.2 and 2.3 ran on both TensorFlow 1 and 2.
constexpr Trait kNeedsTensorFlow2 = trait::since({2, 4});
constexpr size_t kMostSteps = 5'000;

Operand operand_of(const Object& object) {
  std::vector<Operand> items;
  items.reserve(object.items.size());
  for (const Object& item : object.items) items.push_back(operand_of(item));
  switch (object.kind) {
    case Kind::kNone:
      return {};
    case Kind::kBool:
      return {.constant = object.integer != 0};
    case Kind::kInteger:
      return {.constant = object.integer};
    case Kind::kReal:
      return {.constant = object.real};
    case Kind::kText:
      return {.constant = object.text};
    case Kind::kTuple:
    case Kind::kList:
      return pack(std::move(items));
    case Kind::kSlice:
      return {.items = std::move(items), .keys = {"start", "stop", "step"}};
    case Kind::kTensor:
      return {MaskedValue{object.tensor}};
    default:
      refuse("passes {} to an operation on tensors", describe(object));
  }
}

// Whether TensorFlow converts Python's numbers to this dtype without changing them.
bool fits(const Json& numbers, DType dtype) {
  if (numbers.is_array()) {
    return std::ranges::all_of(numbers.as_array(),
                               [&](const Json& item) { return fits(item, dtype); });
  }
  if (numbers.is_null()) return true;
  if (dtype == DType::kBool) return numbers.is_bool();
  if (!is_integer(dtype)) return numbers.is_number();
  if (!numbers.is_integer() || (is_unsigned(dtype) && numbers.as_integer() < 0)) return false;
  const int bits = 8 * static_cast<int>(size_of(dtype)) - (is_unsigned(dtype) ? 0 : 1);
  return bits >= 63 || numbers.as_integer() >> bits == (numbers.as_integer() < 0 ? -1 : 0);
}

bool fits(const Operand& operand, DType dtype) {
  if (operand.leaf) return operand.leaf->value.dtype() == dtype;
  return fits(operand.constant, dtype) &&
         std::ranges::all_of(operand.items, [&](const Operand& item) { return fits(item, dtype); });
}

}  // namespace

bool Step::is(std::string_view names) const {
  const Signature* own =
      function->library == Library::kTensorFlow ? function : function->counterpart;
  return own != nullptr && is_among(own->name.substr(own->name.rfind('.') + 1), names);
}

Operand pack(std::vector<Operand> items) {
  if (!std::ranges::all_of(items, &Operand::is_constant)) return {.items = std::move(items)};
  Json::Array constants;
  for (Operand& item : items) constants.push_back(std::move(item.constant));
  return {.constant = std::move(constants)};
}

Arguments node_arguments(const Step& step) {
  Arguments arguments;
  const bool is_keras_op = step.function->library == Library::kKerasOps;
  for (size_t i = 0; i < step.arguments.size(); ++i) {
    const Parameter& parameter = step.function->parameters[i];
    const Operand& value = step.arguments[i];
    if (parameter.is_spread) {
      std::ranges::copy(items_of(value), std::back_inserter(arguments.positional));
    } else if (is_keras_op ? parameter.is_operand : i == 0) {
      arguments.positional.push_back(value);
    } else if (is_keras_op || !value.is_none()) {
      arguments.keywords.keys.emplace_back(parameter.name());
      arguments.keywords.items.push_back(value);
    }
  }
  return arguments;
}

Operand expand_step(const LayerCall& call, const Step& step) {
  return call_function(call, step.function->library, step.function->name, node_arguments(step));
}

std::optional<DType> shared_dtype(const Step& step) {
  Operand sharing;
  for (size_t i = 0; i < step.arguments.size(); ++i) {
    if (step.function->parameters[i].shares_dtype) sharing.items.push_back(step.arguments[i]);
  }
  const std::vector<MaskedValue> tensors = sharing.flatten();
  if (tensors.empty()) return DType::kUnknown;
  const DType dtype = tensors.front().value.dtype();
  return fits(sharing, dtype) ? std::optional(dtype) : std::nullopt;
}

Object Tracer::apply(const Signature& function, const Objects& arguments) {
  if (steps_.size() == kMostSteps) refuse("has over {} operations", kMostSteps);
  Step step{&function};
  for (const Object& argument : arguments) step.arguments.push_back(operand_of(argument));
  // TensorFlow would fail, and the other back ends of Keras 3 each promote in their own way.
  if (function.library == Library::kTensorFlow && !shared_dtype(step))
    refuse("mixes dtypes in `{}`", python_name_of(function));
  const Operand result = expand_step(call_, step);
  Objects results;
  for (const MaskedValue& output : result.flatten()) {
    step.results.push_back(output.value);
    results.push_back(tensor(output.value));
  }
  steps_.push_back(std::move(step));
  return result.leaf ? results.front() : sequence(std::move(results));
}

Object Tracer::tf(std::string_view name, Objects arguments) {
  const std::string full_name = fmt::format("tf.{}", name);
  const Signature* function = find_signature(full_name);
  if (!function) refuse("calls `{}`, which is not supported", full_name);
  return apply(*function, lambda::bind(function->parameters, {std::move(arguments)}, full_name));
}

Object Tracer::cast(const Object& x, DType dtype) {
  if (x.is_tensor() && x.tensor.dtype() == dtype) return x;
  return tf("cast", {x, text(name_of(dtype))});
}

void Tracer::require_tensorflow2(std::string_view what) const {
  if (call_.release().has(kNeedsTensorFlow2)) return;
  refuse("uses {}, which differs between TensorFlow 1 and 2, and the file may be from either",
         what);
}

}  // namespace trueshape::keras::lambda
