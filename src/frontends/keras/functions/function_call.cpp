#include "frontends/keras/functions/function_call.h"

#include "frontends/tensorflow/op_table.h"

namespace trueshape::keras {

const Operand& FunctionCall::operand(std::string_view name) const {
  static const Operand none;
  config.ignore({name});
  const auto found = operands_->find(name);
  return found == operands_->end() ? none : found->second;
}

Value FunctionCall::tensor(std::string_view name, DType dtype) const {
  if (!has(name)) fail(Code::kUnsupportedOp, "a call without `{}` is not supported", name);
  return tensor_of(*this, operand(name), dtype);
}

Value FunctionCall::tensor(std::string_view name, DType dtype, double fallback) const {
  return has(name) ? tensor(name, dtype) : ops::scalar(graph(), dtype, fallback);
}

Value FunctionCall::floats(std::string_view name) const { return as_floats((*this)[name]); }

Values FunctionCall::together(std::initializer_list<std::string_view> names) const {
  std::vector<Operand> operands;
  for (const std::string_view name : names) operands.push_back(operand(name));
  return promoted_tensors(*this, operands);
}

ops::Axes FunctionCall::axes(Value x) const {
  return has("axis") ? config.integers("axis") : ops::all_axes(x);
}

DType FunctionCall::result_dtype(DType fallback) const {
  for (const char* key : {"dtype", "out_type", "output_type"}) {
    if (!config[key].is_string()) continue;
    const std::optional<DType> dtype = parse_dtype(config.text(key));
    if (!dtype) config.reject(key);
    return *dtype;
  }
  return fallback;
}

Value FunctionCall::op(std::string_view name, Values inputs,
                       const tensorflow::Attributes& attributes) const {
  return tensorflow::expand_op(graph(), name, std::move(inputs), attributes).at(0);
}

Value as_floats(Value x) {
  return is_integer(x.dtype()) || x.dtype() == DType::kBool ? ops::cast(x, DType::kFloat32) : x;
}

Result list_of(const Values& values) {
  std::vector<MaskedValue> masked_values;
  masked_values.reserve(values.size());
  for (const Value value : values) masked_values.push_back({value});
  return masked_values;
}

}  // namespace trueshape::keras
