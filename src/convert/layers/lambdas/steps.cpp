#include "convert/layers/lambdas/steps.h"

#include <algorithm>

#include "core/base/elements.h"

namespace trueshape::converting {
namespace {

using keras::Operand;
using keras::lambda::Parameter;

constexpr int64_t kLargestWrittenConstant = 4096;

// Takes the elements from `next` on.
Json nested_numbers(const Tensor& tensor, size_t axis, int64_t& next) {
  if (axis == tensor.extents().size()) {
    if (is_float(tensor.dtype())) return load<double>(tensor, next++);
    const auto number = load<int64_t>(tensor, next++);
    return tensor.dtype() == DType::kBool ? Json(number != 0) : Json(number);
  }
  Json::Array rows;
  for (int64_t i = 0; i < tensor.extents()[axis]; ++i)
    rows.push_back(nested_numbers(tensor, axis + 1, next));
  return rows;
}

Operand folded(Operand operand) {
  if (operand.leaf && is_small_constant(operand.leaf->value)) {
    int64_t next = 0;
    return {.constant = nested_numbers(operand.leaf->value.constant(), 0, next)};
  }
  for (Operand& item : operand.items) item = folded(std::move(item));
  if (operand.items.empty() || !std::ranges::all_of(operand.items, &Operand::is_constant))
    return operand;
  if (operand.keys.empty()) return keras::lambda::pack(std::move(operand.items));
  Json members;
  for (const std::string& key : operand.keys) members.member(key) = operand[key].constant;
  return {.constant = members};
}

bool defaults_to_none(const Parameter& parameter) {
  return parameter.fallback && parameter.fallback->is_null();
}

bool is_list_of(const Json& json, size_t size) {
  return json.is_array() && json.as_array().size() == size;
}

// keras.ops promotes dtypes and takes arguments in NumPy's many forms, and so do the expansions
// that the two libraries share. TensorFlow itself does not. Returns whether it takes the call.
bool adapt_to_tensorflow(Step& step) {
  const std::optional<DType> dtype = shared_dtype(step);
  if (!dtype || (is_integer(*dtype) && is_float(step.results.front().dtype()))) return false;
  if (step.is("floordiv")) return is_integer(*dtype);  // floats may be rounded otherwise
  if (step.arguments.size() < 2) return true;
  Json& second = step.arguments[1].constant;
  if (step.is("broadcast_to reshape reverse tile") && second.is_integer())
    second = Json::Array(1, second);
  if (step.is("expand_dims log_softmax softmax")) return second.is_integer();
  if (step.is("roll")) return second.is_integer() && step.arguments[2].constant.is_integer();
  if (step.is("pad")) {
    return is_list_of(second, step.results.front().rank()) &&
           std::ranges::all_of(second.as_array(),
                               [](const Json& row) { return is_list_of(row, 2); });
  }
  if (!step.is("matmul")) return true;
  return std::ranges::all_of(step.arguments, [](const Operand& operand) {
    return operand.leaf ? operand.leaf->value.rank() >= 2
                        : operand.constant.is_array() && operand.constant.at(0).is_array();
  });
}

}  // namespace

bool is_small_constant(Value value) {
  const DType dtype = value.dtype();
  const bool has_numbers = is_float(dtype) || is_integer(dtype) || dtype == DType::kBool;
  if (!value.is_constant() || !has_numbers) return false;
  const int64_t count = product(value.shape()).value();
  return count > 0 && count <= kLargestWrittenConstant;
}

Step with_plain_numbers(Step step) {
  for (Operand& argument : step.arguments) argument = folded(std::move(argument));
  if (!step.is("reshape") || step.arguments[1].is_constant()) return step;
  Json::Array sizes;
  for (const Dim& size : step.results.front().shape())
    sizes.emplace_back(size.is_constant() ? size.value() : -1);
  if (std::ranges::count(sizes, Json(-1)) <= 1) step.arguments[1] = {.constant = sizes};
  return step;
}

Step in_library(const Step& step, keras::Library library) {
  if (step.function->library == library) return step;
  Step other{.function = step.function->counterpart, .results = step.results};
  if (!other.function) throw NoEqual(step);
  std::vector<size_t> matched;
  for (size_t i = 0; i < step.arguments.size(); ++i) {
    const Parameter& own = step.function->parameters[i];
    if (!own.is_unmatched) {
      matched.push_back(i);
    } else if (!step.arguments[i].is_constant() || step.arguments[i].constant != own.fallback) {
      throw NoEqual(step);
    }
  }
  auto next = matched.begin();
  for (const Parameter& parameter : other.function->parameters) {
    if (parameter.is_unmatched) {
      other.arguments.push_back({.constant = *parameter.fallback});
      continue;
    }
    const size_t i = *next++;
    // Where only one library has None as the default, it means something else in the other.
    if (step.arguments[i].is_none() &&
        !(defaults_to_none(parameter) && defaults_to_none(step.function->parameters[i]))) {
      throw NoEqual(step);
    }
    other.arguments.push_back(step.arguments[i]);
  }
  if (library == keras::Library::kTensorFlow && !adapt_to_tensorflow(other)) throw NoEqual(step);
  return other;
}

}  // namespace trueshape::converting
