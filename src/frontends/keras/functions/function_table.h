// From a function's name to its expansion.
#pragma once

#include <functional>
#include <unordered_map>

#include "frontends/keras/functions/function_call.h"

namespace trueshape::keras {

class FunctionTable {
 public:
  using Expansion = std::function<Result(const FunctionCall&)>;

  // `names` and `parameters` are string literals of space-separated words. `names` has the classes
  // of keras.ops, and TensorFlow's functions without prefixes such as "math.": "Sum reduce_sum".
  // `parameters` lists, in order, the parameters that may come by position or that have aliases: "x
  // axis|dim".
  void add(std::string_view names, std::string_view parameters, const Expansion& expansion);
  // For a function of `x` alone, or of `x` and `y` in one dtype.
  void add(std::string_view names, std::function<Value(Value)> function);
  void add(std::string_view names, std::function<Value(Value, Value)> function);

  bool contains(std::string_view name) const { return functions_.contains(name); }
  // `settings` is an object of further arguments, as a keras.ops node has in its configuration.
  Result expand(const LayerCall& call, Library library, std::string_view name,
                const Arguments& arguments, const Json& settings) const;

 private:
  struct Function {
    std::string_view parameters;
    Expansion expansion;
  };

  const Function& find(std::string_view name) const;

  std::unordered_map<std::string_view, Function> functions_;
};

// Whether a node of keras.ops with this class is supported.
bool is_function(std::string_view class_name);

// The expansion of a node of keras.ops, or of a layer that Keras 2 made from a function.
Result expand_function(const LayerCall& call);

// Expands a function that the layer of `call` calls with these arguments, as a Lambda does.
Result call_function(const LayerCall& call, Library library, std::string_view name,
                     const Arguments& arguments);

// Each of these adds the functions that one file in this folder defines.
void add_activation_functions(FunctionTable& table);
void add_elementwise_functions(FunctionTable& table);
void add_image_functions(FunctionTable& table);
void add_indexing_functions(FunctionTable& table);
void add_network_functions(FunctionTable& table);
void add_plain_op_functions(FunctionTable& table);
void add_reduction_functions(FunctionTable& table);
void add_shape_functions(FunctionTable& table);
void add_signal_functions(FunctionTable& table);

}  // namespace trueshape::keras
