#include "frontends/keras/lambda/lambda.h"

#include <algorithm>

#include "core/base/suggest.h"
#include "frontends/keras/declarations.h"
#include "frontends/keras/lambda/evaluator.h"
#include "frontends/keras/lambda/printer.h"

namespace trueshape::keras::lambda {
namespace {

// The layer's input as the function gets it. As in any layer, floats are cast to the layer's dtype.
Object input_object(Tracer& tracer, const Operand& input) {
  if (input.is_constant()) return unknown("an input that is not a tensor");
  if (!input.leaf) {
    Object whole{.kind = input.keys.empty() ? Kind::kList : Kind::kDictionary, .keys = input.keys};
    for (const Operand& item : input.items) whole.items.push_back(input_object(tracer, item));
    return whole;
  }
  const Value x = input.leaf->value;
  const DType dtype = compute_dtype(tracer.call().layer());
  if (x.is_opaque() || !is_float(x.dtype()) || !tracer.call().config.flag("autocast", true))
    return tensor(x);
  if (is_float(dtype)) return tracer.cast(tensor(x), dtype);
  if (tracer.call().is_keras3()) refuse("is given floats in a layer of dtype {}", dtype);
  return tensor(x);
}

Object mask_object(const LayerCall& call) {
  if (!call.argument(0, "inputs").leaf) return unknown("the masks of several inputs");
  return call.mask() ? tensor(call.mask()) : Object();
}

// Calls the function with these first arguments.
Object call_saved(Tracer& tracer, const SavedFunction& function, Objects variables) {
  const Syntax& syntax = function.syntax;
  if (variables.size() > syntax.positional_count) refuse("has too few parameters");
  while (variables.size() < function.values.size()) {
    const size_t i = variables.size();
    if (!function.values[i]) refuse("has no value for its parameter `{}`", syntax.terms[i].name);
    variables.push_back(*function.values[i]);
  }
  return evaluate(tracer, syntax, std::move(variables));
}

// Keras passes `mask` and `training` to a function that has parameters of those names.
void give_context(const LayerCall& call, SavedFunction& function) {
  for (size_t i = 1; i < function.syntax.positional_count; ++i) {
    const std::string& name = function.syntax.terms[i].name;
    if (name == "mask") function.values[i] = mask_object(call);
    if (name == "training") function.values[i] = unknown("`training`");
  }
}

Operand returned_tensors(const Object& result) {
  if (result.is_tensor()) return {MaskedValue{result.tensor}};
  if (!result.is_sequence() || result.items.empty())
    refuse("returns {} in place of a tensor", describe(result));
  Operand list;
  for (const Object& item : result.items) list.items.push_back(returned_tensors(item));
  return list;
}

// A Lambda drops the mask, unless its setting "mask" is a function that gives one.
void add_mask(Tracer& tracer, const Object& input, Operand& result) {
  const LayerCall& call = tracer.call();
  const std::vector<MaskedValue> outputs = result.flatten();
  for (const MaskedValue& given : call.argument(0, "inputs").flatten()) {
    if (given.mask && std::ranges::count(outputs, given.value, &MaskedValue::value) > 0)
      refuse("returns a masked input unchanged, and Keras only sometimes keeps that mask");
  }
  if (!call.config.has("mask")) return;
  // Keras 3 saves that function, but does not load it again.
  if (call.is_keras3()) refuse("comes with a function for the mask");
  const Object mask = call_saved(tracer, read_function(call.layer().config["mask"], {}),
                                 {input, mask_object(call)});
  if (mask.is_none()) return;
  if (!result.leaf || !mask.is_tensor() || mask.tensor.dtype() != DType::kBool)
    refuse("comes with a function for the mask that returns {}", describe(mask));
  result.leaf->mask = mask.tensor;
}

Trace trace_or_refuse(const LayerCall& call) {
  const Json& config = call.layer().config;
  SavedFunction function = read_function(config["function"], config["arguments"]);
  give_context(call, function);
  // "output_shape" only tells Keras what it could not infer.
  call.config.ignore({"function", "function_type", "module", "arguments", "output_shape",
                      "output_shape_type", "output_shape_module", "mask_type", "mask_module"});
  Tracer tracer(call);
  const Object input = input_object(tracer, call.argument(0, "inputs"));
  Operand result = returned_tensors(call_saved(tracer, function, {input}));
  add_mask(tracer, input, result);
  return {std::move(tracer.steps()), std::move(result)};
}

std::vector<Suggestion> ways_around(const LayerCall& call) {
  std::vector<Suggestion> ways;
  if (name_of_function(call.layer().config["function"])) {
    ways.push_back(
        suggest("hand over that function with {}", action::SetOption{OptionId::kCustomObjects}));
  } else {
    ways.push_back(suggest("in Python, `trueshape.load(keras_model)` traces the live layer"));
  }
  // Only a layer of the outermost model can be fed.
  const Graph& graph = call.graph();
  if (graph.origins()[graph.current_origin()].parent == 0) {
    ways.push_back(suggest("give its output as {}, to use the layers after it",
                           action::GiveInput{call.layer().name}));
  }
  return ways;
}

}  // namespace

Trace trace(const LayerCall& call) {
  try {
    return trace_or_refuse(call);
  } catch (Error& error) {
    Finding& finding = error.finding();
    if (finding.code == Code::kUnsupportedOp) {
      finding.help.clear();
      finding.suggestions = ways_around(call);
    }
    throw;
  }
}

std::string expression_of(const Json& config) {
  try {
    return to_python(read_function(config["function"], config["arguments"]));
  } catch (const Error&) {
    return {};  // lowering reports why
  }
}

}  // namespace trueshape::keras::lambda
