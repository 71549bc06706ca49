#include "frontends/keras/functions/function_table.h"

#include <algorithm>
#include <stdexcept>

#include "frontends/tensorflow/op_table.h"

namespace trueshape::keras {
namespace {

using Operands = FunctionCall::Operands;
using tensorflow::words_of;

std::string_view own_name(std::string_view parameter) {
  return parameter.substr(0, parameter.find('|'));
}

std::string parameter_for(const std::string& keyword,
                          std::span<const std::string_view> parameters) {
  const std::string wanted = fmt::format("|{}|", keyword);
  const auto found = std::ranges::find_if(parameters, [&](std::string_view names) {
    return fmt::format("|{}|", names).find(wanted) != std::string::npos;
  });
  return found == parameters.end() ? keyword : std::string(own_name(*found));
}

// Binds arguments to parameters as Python does. A keras.ops node keeps some of its arguments in its
// configuration.
Operands bind_arguments(const Arguments& arguments, const Json& settings,
                        std::span<const std::string_view> parameters) {
  Operands operands;
  const auto give = [&](const std::string& keyword, const Operand& operand) {
    Operand& bound = operands[parameter_for(keyword, parameters)];
    if (!operand.is_none() && operand.constant != Json("")) bound = operand;
  };
  for (const auto& [key, value] : settings.as_object()) {
    give(key, {.constant = value["class_name"] == Json("__tuple__") ? plain(value) : value});
  }
  const auto& [positional, keywords, training] = arguments;
  for (size_t i = 0; i < keywords.keys.size(); ++i) give(keywords.keys[i], keywords.items[i]);
  auto next = positional.begin();
  for (const std::string_view parameter : parameters) {
    if (next == positional.end()) break;
    if (parameter.starts_with('*')) {
      operands[std::string(parameter.substr(1))].items.assign(next, positional.end());
      return operands;
    }
    if (operands.try_emplace(std::string(own_name(parameter)), *next).second) ++next;
  }
  if (next != positional.end()) {
    fail(Code::kUnsupportedOp, "a call with {} arguments is not supported", positional.size());
  }
  return operands;
}

// Lets a function read its arguments as a layer reads its settings.
Layer layer_of(const LayerCall& call, const Operands& operands) {
  Layer layer{.name = call.layer().name, .config = Json::Object()};
  for (const auto& [name, operand] : operands) {
    layer.config.member(name) = operand.is_constant() ? plain(operand.constant) : "a tensor";
  }
  return layer;
}

const FunctionTable& functions() {
  static const FunctionTable table = [] {
    FunctionTable all;
    for (const auto add_family :
         {add_activation_functions, add_elementwise_functions, add_image_functions,
          add_indexing_functions, add_network_functions, add_plain_op_functions,
          add_reduction_functions, add_shape_functions, add_signal_functions}) {
      add_family(all);
    }
    return all;
  }();
  return table;
}

}  // namespace

void FunctionTable::add(std::string_view names, std::string_view parameters,
                        const Expansion& expansion) {
  for (const std::string_view name : words_of(names)) {
    if (!functions_.emplace(name, Function{parameters, expansion}).second) {
      throw std::logic_error(fmt::format("the function {} has two expansions", name));
    }
  }
}

void FunctionTable::add(std::string_view names, std::function<Value(Value)> function) {
  add(names, "x",
      [apply = std::move(function)](const FunctionCall& call) { return apply(call["x"]); });
}

void FunctionTable::add(std::string_view names, std::function<Value(Value, Value)> function) {
  // The first operand always comes by position, so the keyword "x" means the second, as in atan2(y,
  // x).
  add(names, "first second|x|y|b|x2", [apply = std::move(function)](const FunctionCall& call) {
    const Values operands = call.together({"first", "second"});
    return apply(operands[0], operands[1]);
  });
}

const FunctionTable::Function& FunctionTable::find(std::string_view name) const {
  std::string_view shortened = name;
  for (const std::string_view package :
       {"", "compat.v1.", "__operators__.", "bitwise.", "dtypes.", "linalg.", "math.", "nn."}) {
    if (!shortened.starts_with(package)) continue;
    shortened.remove_prefix(package.size());
    if (const auto found = functions_.find(shortened); found != functions_.end()) {
      return found->second;
    }
  }
  fail_unsupported(fmt::format("the function {} is not supported", name));
}

Result FunctionTable::expand(const LayerCall& call, Library library, std::string_view name,
                             const Arguments& arguments, const Json& settings) const {
  const Function& function = find(name);
  const Operands operands = bind_arguments(arguments, settings, words_of(function.parameters));
  const Layer layer = layer_of(call, operands);
  const FunctionCall bound(call.part(layer), operands, library);
  try {
    const Operand result = function.expansion(bound);
    const DType dtype = bound.result_dtype(DType::kUnknown);
    bound.config.reject_unread();
    call.config.ignore_all();
    if (dtype == DType::kUnknown) return result;
    return result.map(
        [&](const MaskedValue& output) { return MaskedValue{ops::cast(output.value, dtype)}; });
  } catch (Error& error) {
    // Python accepts arguments in many forms, so an unknown form is unsupported and not a damaged
    // file.
    if (error.finding().code == Code::kBadFile) error.finding().code = Code::kUnsupportedOp;
    throw;
  }
}

bool is_function(std::string_view class_name) { return functions().contains(class_name); }

Result expand_function(const LayerCall& call) {
  const Layer& layer = call.layer();
  if (layer.kind != Layer::Kind::kOperation) {
    return call_function(call, Library::kTensorFlow, call.config.text("function"),
                         call.arguments());
  }
  return functions().expand(call, Library::kKerasOps, layer.class_name, call.arguments(),
                            layer.config);
}

Result call_function(const LayerCall& call, Library library, std::string_view name,
                     const Arguments& arguments) {
  return functions().expand(call, library, name, arguments, Json::Object());
}

}  // namespace trueshape::keras
