// The functions of TensorFlow and keras.ops that a Lambda may call: their parameters in Python, and
// which function of the other library does the same. Their expansions are in functions/.
#pragma once

#include "frontends/keras/functions/function_call.h"
#include "frontends/keras/lambda/object.h"

namespace trueshape::keras::lambda {

struct Parameter {
  std::string_view names;  // the present name, and then any former ones: "axis|dim"
  std::optional<Json> fallback;
  // A keras.ops node is called with it. Its other parameters are settings of the node.
  bool is_operand = false;
  // TensorFlow needs one dtype for all such parameters.
  bool shares_dtype = false;
  // Its value is a list, whose items are passed one by one.
  bool is_spread = false;
  // The other library's function has no such parameter. The others correspond in their order.
  bool is_unmatched = false;

  std::string_view name() const { return names.substr(0, names.find('|')); }
};
using Parameters = std::vector<Parameter>;

// Reads words such as "*x axis|dim=null ~keepdims=false", where a default is JSON. Before a name,
// '@' marks an operand, '*' an operand that shares the dtype, '+' one that is also spread, and '~'
// an unmatched parameter. The text must outlive the result.
Parameters parse_parameters(std::string_view words);

// The arguments of a call. The keywords name the last of the values.
struct Given {
  Objects values;
  std::vector<std::string> keywords;
};

// Returns a value for each parameter, as Python would. `function` is for the message.
Objects bind(const Parameters& parameters, Given given, std::string_view function);

struct Signature {
  Library library = Library::kTensorFlow;
  std::string_view name;  // as a file gives it: "math.reduce_sum", or the class "Sum"
  Parameters parameters;
  const Signature* counterpart = nullptr;
};

// Finds a function by a name such as "tf.reduce_sum" or "ops.sum", which has no package such as
// `math` or `nn` in it. Returns null if there is none.
const Signature* find_signature(std::string_view name);

// Removes such a package: "tf.nn.relu" becomes "tf.relu".
std::string without_package(std::string name);

// For messages: "tf.math.reduce_sum", "keras.ops.sum".
std::string python_name_of(const Signature& signature);

}  // namespace trueshape::keras::lambda
