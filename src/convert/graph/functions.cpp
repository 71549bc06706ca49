#include "convert/graph/functions.h"

#include "core/base/word_list.h"
#include "frontends/tensorflow/output_names.h"

namespace trueshape::converting {
namespace {

// Of the ops that conversion itself adds, those whose output is not called "output".
constexpr std::pair<std::string_view, std::string_view> kOutputArguments[] = {
    {"y",
     "Abs Acos Acosh Asin Asinh Atan Atanh Cast Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Invert "
     "Lgamma Log Log1p LogicalNot Neg Round Rsqrt Sigmoid Sign Sin Sinh Sqrt Square Tan Tanh "
     "Transpose"},
    {"z",
     "Add AddV2 Atan2 BitwiseAnd BitwiseOr BitwiseXor Equal FloorDiv FloorMod Less LessEqual "
     "LogicalAnd LogicalOr Maximum Minimum Mul NotEqual Pow RealDiv Sub TruncateDiv TruncateMod"},
    {"activations", "Elu LeakyRelu Relu Relu6 Softplus"},
    {"handle", "TensorListReserve"},
    {"index", "Where"},
    {"item", "TensorListGetItem"},
    {"length", "TensorListLength"},
    {"logsoftmax", "LogSoftmax"},
    {"out", "Cumprod Cumsum"},
    {"output_handle", "TensorListFromTensor TensorListResize TensorListSetItem"},
    {"product", "MatMul"},
    {"resized_images",
     "ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor ScaleAndTranslate"},
    {"softmax", "Softmax"},
    {"table_handle", "HashTableV2"},
    {"tensor", "TensorListStack"},
    {"values", "LookupTableFindV2"},
};

std::string_view only_output_of(std::string_view op, const GraphDraft& draft) {
  if (const auto learnt = draft.output_arguments.find(op); learnt != draft.output_arguments.end()) {
    return learnt->second;
  }
  for (const auto& [argument, ops] : kOutputArguments) {
    if (is_among(op, ops)) return argument;
  }
  return "output";
}

void add_argument(protobuf::Message& signature, std::string_view list, const std::string& name,
                  int64_t type) {
  signature.add(list, signature.blank(list).add("name", name).add_integer("type", type));
}

}  // namespace

tensorflow::FunctionDef define_function(const Function& function, const GraphDraft& draft) {
  const Positions positions = positions_of(function.nodes);
  const auto spelt = [&](const std::string& tensor) {
    const auto found = positions.find(std::string(node_of(tensor)));
    if (is_control(tensor) || found == positions.end()) return tensor;
    const NodeDef& node = function.nodes[found->second];
    const int port = port_of(tensor);
    const std::optional<std::string> among_several = tensorflow::name_of_output(node, port);
    return fmt::format(
        "{}:{}", node.name,
        among_several.value_or(fmt::format("{}:{}", only_output_of(node.op, draft), port)));
  };

  tensorflow::FunctionDef defined{.nodes = function.nodes};
  for (NodeDef& node : defined.nodes)
    std::ranges::transform(node.inputs, node.inputs.begin(), spelt);
  defined.signature.add("name", function.name);
  for (const auto& [name, type] : function.arguments) {
    add_argument(defined.signature, "input_arg", name, type);
  }
  for (const auto& [tensor, type] : function.results) {
    const std::string name = fmt::format("result_{}", defined.results.size());
    add_argument(defined.signature, "output_arg", name, type);
    defined.results.emplace(name, spelt(tensor));
  }
  for (const std::string& effect : function.effects) {
    defined.signature.add("control_output", effect);
    defined.effects.emplace(effect, effect);
  }
  if (!function.argument_shapes.empty()) {
    protobuf::Message entry = defined.rest.blank("attr");
    entry.add("key", std::string("_input_shapes"));
    defined.rest.add("attr",
                     entry.add("value", shapes_attribute(function.argument_shapes).encode()));
  }
  if (!function.effects.empty()) defined.signature.add_integer("is_stateful", 1);
  return defined;
}

}  // namespace trueshape::converting
