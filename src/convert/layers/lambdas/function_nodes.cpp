#include "convert/layers/lambdas/function_nodes.h"

#include <algorithm>

#include "convert/layers/lambdas/steps.h"
#include "frontends/keras/layers/new_layer.h"

namespace trueshape::converting {
namespace {

using keras::Library;
using keras::Operand;

Json wrapped(std::string_view class_name, Json config) {
  return Json::Object{{"class_name", class_name}, {"config", std::move(config)}};
}

// TensorFlow gives a first argument of 1 the dtype int32, whatever the second is.
void write_as_floats(Json& numbers) {
  if (numbers.is_integer()) numbers = numbers.as_number();
  if (numbers.is_array()) std::ranges::for_each(numbers.as_array(), write_as_floats);
}

DType dtype_of_numbers(const Json& numbers) {
  if (numbers.is_array()) {
    const auto is_real = [](const Json& item) { return is_float(dtype_of_numbers(item)); };
    if (std::ranges::any_of(numbers.as_array(), is_real)) return DType::kFloat32;
    return numbers.as_array().empty() ? DType::kInt32 : dtype_of_numbers(numbers.at(0));
  }
  return numbers.is_bool() ? DType::kBool : numbers.is_integer() ? DType::kInt32 : DType::kFloat32;
}

// Keras 3 cannot tell the shape of a plain list.
void write_as_tensor(Operand& operand, DType dtype) {
  if (!operand.is_constant()) return;
  if (dtype == DType::kUnknown) dtype = dtype_of_numbers(operand.constant);
  operand.constant = wrapped("__tensor__", Json::Object{{"value", operand.constant},
                                                        {"dtype", trueshape::name_of(dtype)}});
}

// Gives the constants among the operands the dtype of the tensors beside them.
void type_constants(Step& step) {
  const DType shared = shared_dtype(step).value_or(DType::kUnknown);
  const bool is_keras_op = step.function->library == Library::kKerasOps;
  for (size_t i = 0; i < step.arguments.size(); ++i) {
    const keras::lambda::Parameter& parameter = step.function->parameters[i];
    const DType dtype = parameter.shares_dtype ? shared : DType::kUnknown;
    Operand& operand = step.arguments[i];
    if (is_float(dtype)) write_as_floats(operand.constant);
    if (is_keras_op && parameter.is_operand) {
      if (operand.constant.is_array() && !step.is("getitem")) write_as_tensor(operand, dtype);
      for (Operand& item : operand.items) write_as_tensor(item, dtype);
    } else if (i == 0 && operand.is_constant() && dtype != DType::kUnknown &&
               dtype != dtype_of_numbers(operand.constant)) {
      throw NoEqual(step);
    }
  }
}

// Keras 3 takes only integers and slices of them.
void write_as_keras_key(Step& step) {
  Json& key = step.arguments[1].constant;
  if (!key.is_array()) throw NoEqual(step);
  for (Json& entry : key.as_array()) {
    if (entry.is_object()) entry = wrapped("__slice__", entry);
  }
}

Part part_for(const Network& network, const Step& step) {
  const auto sources = [&](const Operand& operand) {
    return operand.map([&](const keras::MaskedValue& x) { return network.source_of(x.value); });
  };
  const keras::Arguments arguments = node_arguments(step);
  Part part{.output_count = step.results.size()};
  for (const Operand& argument : arguments.positional) part.arguments.push_back(sources(argument));
  const keras::Nested<Source> keywords = sources(arguments.keywords);
  if (step.function->library == Library::kTensorFlow) {
    part.description = keras::new_layer::function_call(step.function->name, step.is("getitem"));
    part.keywords = keywords;
    return part;
  }
  part.kind = Layer::Kind::kOperation;
  part.description.class_name = step.function->name;
  for (const std::string& key : keywords.keys) {
    if (!keywords[key].is_constant()) throw NoEqual(step);
    part.description.config.member(key) = keywords[key].constant;
  }
  return part;
}

Sources add_node(Network& network, Step step) {
  if (Operand{.items = step.arguments}.flatten().empty()) throw NoEqual(step);
  if (step.is("getitem") && step.function->library == Library::kKerasOps) write_as_keras_key(step);
  type_constants(step);
  return network.add(part_for(network, step));
}

}  // namespace

Sources add_function_node(Network& network, const keras::LayerCall& call, const Step& step) {
  const Library library =
      network.target() == Generation::kKeras3 ? Library::kKerasOps : Library::kTensorFlow;
  const Step written = in_library(step, library);
  // A Reshape layer may do without the sizes that the target cannot compute.
  for (const keras::MaskedValue& operand : Operand{.items = step.arguments}.flatten()) {
    if (network.has(operand.value)) continue;
    if (!step.is("reshape")) network.source_of(operand.value);
    const Value x = step.arguments[0].leaf ? step.arguments[0].leaf->value : operand.value;
    return {add_reshape(network, network.source_of(x), x, step.results.front().shape())};
  }
  // The libraries may differ in the dtype of a result, and in the meaning of an argument.
  const std::vector<keras::MaskedValue> tried = expand_step(call, written).flatten();
  if (tried.size() != step.results.size()) throw NoEqual(step);
  Sources results = add_node(network, written);
  for (size_t i = 0; i < results.size(); ++i) {
    const Value found = tried[i].value;
    const Value wanted = step.results[i];
    const auto agree = [](const Dim& a, const Dim& b) {
      return a == b || (!a.is_constant() && !b.is_constant());
    };
    if (!std::ranges::equal(found.shape(), wanted.shape(), agree)) throw NoEqual(step);
    if (found.dtype() == wanted.dtype()) continue;
    network.define(found, results[i]);
    const Step cast{keras::lambda::find_signature("tf.cast"),
                    {{tried[i]}, {.constant = trueshape::name_of(wanted.dtype())}},
                    {wanted}};
    results[i] = add_node(network, in_library(cast, library)).front();
  }
  return results;
}

}  // namespace trueshape::converting
