// The layers that Keras 2 makes when a TensorFlow function is applied to a model's tensors.
#include <algorithm>

#include "frontends/keras/functions/function_call.h"
#include "frontends/keras/functions/function_table.h"
#include "frontends/keras/layers/families.h"
#include "frontends/tensorflow/document.h"
#include "frontends/tensorflow/op_table.h"
#include "io/containers/protobuf/text_formats.h"

namespace trueshape::keras {
namespace {

tensorflow::NodeDef node_of(const LayerCall& call) {
  const Json graph = Json::Object{{"node", Json::Array{call.config["node_def"]}}};
  const protobuf::Type& type = tensorflow::schema()["GraphDef"];
  return tensorflow::decode_graph(from_json(type, graph, call.document().file_name)).nodes.at(0);
}

// The file keeps a constant's numbers but not its dtype. Floats take the op's data type, "T".
// Integers do too, unless the op has a separate type attribute for axes, sizes or indices.
DType constant_dtype(const tensorflow::NodeDef& node, const Tensor& constant) {
  const tensorflow::Attribute* data = node.find("T");
  if (!data || !is_plain(constant.dtype()) || constant.dtype() == DType::kBool) {
    return DType::kUnknown;
  }
  const auto is_other_type = [](const auto& attribute) {
    return attribute.first != "T" && attribute.first.starts_with('T');
  };
  const bool is_data = is_float(constant.dtype())
                           ? is_float(data->dtype())
                           : is_integer(data->dtype()) && !node.find("Index") &&
                                 std::ranges::none_of(node.attributes, is_other_type);
  return is_data ? data->dtype() : DType::kUnknown;
}

// Before TensorFlow 2.4, each op became a layer that holds its NodeDef and its constant inputs.
Result graph_node(const LayerCall& call) {
  const tensorflow::NodeDef node = node_of(call);
  const Json& constants = call.config["constants"];
  const std::vector<MaskedValue> tensors = call.argument(0, "inputs").flatten();
  Values inputs;
  for (auto tensor = tensors.begin();;) {
    const Json& constant = constants[std::to_string(inputs.size())];
    if (!constant.is_null()) {
      const DType dtype = constant_dtype(node, literal(call, constant));
      inputs.push_back(tensor_of(call, {.constant = constant}, dtype));
    } else if (tensor != tensors.end()) {
      inputs.push_back(tensor++->value);
    } else {
      break;
    }
  }
  const Values outputs = tensorflow::expand_op(call.graph(), node.op, inputs, node.attributes);
  return outputs.size() == 1 ? Result(outputs.front()) : list_of(outputs);
}

}  // namespace

LayerDefinitions op_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "SlicingOpLambda TFOpLambda",
       .expand = expand_function,
       .call = {.wraps_function = true},
       .versions = {.only_in = Generation::kKeras2}},
      {.names = "TensorFlowOpLayer",
       .expand = graph_node,
       .versions = {.only_in = Generation::kKeras2}},
  };
  return kLayers;
}

}  // namespace trueshape::keras
