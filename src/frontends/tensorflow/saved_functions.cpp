#include "frontends/tensorflow/saved_functions.h"

#include <algorithm>

#include "frontends/tensorflow/assets.h"
#include "frontends/tensorflow/interface.h"
#include "frontends/tensorflow/objects.h"
#include "frontends/tensorflow/structured_value.h"

namespace trueshape::tensorflow {
namespace {

using protobuf::Message;

std::vector<std::string> traces_of(const Message& object) {
  if (!object.has("bare_concrete_function"))
    return object.message("function").texts("concrete_functions");
  return {std::string(object.message("bare_concrete_function").text("concrete_function_name"))};
}

std::vector<Leaf> arguments_of(const ConcreteFunction& function) {
  return leaves_of(function.record.message("canonicalized_input_signature"));
}

// Keras traces each function for `training=True` as well.
bool has_flag_set(const ConcreteFunction& function) {
  return std::ranges::any_of(arguments_of(function), [](const Leaf& leaf) {
    return leaf.value.integer("bool_value") != 0;
  });
}

std::optional<ConcreteFunction> choose(std::vector<ConcreteFunction> all, const std::string& name) {
  if (all.empty()) return std::nullopt;
  const bool is_alone = all.front().attribute == all.back().attribute;
  const std::string wanted = !name.empty() ? name : is_alone ? all.front().attribute : "__call__";
  std::erase_if(all,
                [&](const ConcreteFunction& function) { return function.attribute != wanted; });
  if (all.empty()) return std::nullopt;
  return *std::ranges::min_element(all, {}, has_flag_set);
}

// The tensors among `leaves`. A None or a Python number is not an argument or result in the graph.
std::vector<Leaf> tensor_specs_among(std::vector<Leaf> leaves, const std::string& attribute) {
  if (std::ranges::any_of(leaves,
                          [](const Leaf& leaf) { return leaf.value.has("type_spec_value"); })) {
    fail_with_cause(attribute, Code::kUnsupportedOp,
                    "`{}` takes or gives sparse or ragged tensors, which only a signature can",
                    attribute);
  }
  std::erase_if(leaves, [](const Leaf& leaf) { return !leaf.value.has("tensor_spec_value"); });
  return leaves;
}

// Adds to a graph the nodes that call one of its functions, and the signature that names them.
class SignatureBuilder {
 public:
  SignatureBuilder(const Document& document, MetaGraphDef& meta_graph, ConcreteFunction function)
      : meta_graph_(meta_graph),
        function_(std::move(function)),
        objects_(saved_objects(meta_graph)),
        keys_(checkpoint_keys(document, objects_)) {}

  SignatureDef add_call() {
    SignatureDef signature;
    std::vector<std::string> operands;
    for (const Leaf& leaf : tensor_specs_among(arguments_of(function_), function_.attribute)) {
      const Message spec = leaf.value.message("tensor_spec_value");
      const bool is_named = !spec.text("name").empty() &&
                            std::ranges::count(signature.inputs, spec.text("name"),
                                               &SignatureDef::Tensors::value_type::first) == 0;
      const std::string key =
          is_named ? std::string(spec.text("name")) : fmt::format("input_{}", operands.size());
      const Attribute dtype(protobuf::dtype_from_number(spec.integer("dtype")));
      const Attribute shape = Attribute::of_shape(protobuf::read_shape(spec.message("shape")));
      operands.push_back(add_node(key, "Placeholder", {{"dtype", dtype}, {"shape", shape}}));
      signature.inputs.emplace_back(key, tensor_info(operands.back()));
    }
    for (const int64_t id : function_.record.integers("bound_inputs"))
      operands.push_back(capture(id));
    const std::string call = add_node("call", function_.name, {}, operands);
    const Message results = function_.record.message("output_signature");
    for (const Leaf& leaf : tensor_specs_among(leaves_of(results), function_.attribute)) {
      const size_t port = signature.outputs.size();
      signature.outputs.emplace_back(
          results.has("dict_value") ? leaf.path : fmt::format("output_{}", port),
          tensor_info(fmt::format("{}:{}", call, port)));
    }
    return signature;
  }

 private:
  static Message tensor_info(const std::string& tensor) {
    return Message(schema()["TensorInfo"]).add("name", tensor);
  }

  // TensorFlow forbids node names that start with an underscore, so these names cannot clash.
  std::string add_node(std::string_view name, std::string op, Attributes attributes,
                       std::vector<std::string> inputs = {}) {
    std::vector<NodeDef>& nodes = meta_graph_.graph.nodes;
    std::string unique = fmt::format("_{}/{}", nodes.size(), name.substr(0, name.find(':')));
    nodes.push_back({unique, std::move(op), std::move(inputs), std::move(attributes)});
    return unique;
  }

  // The tensor that stands for an object that the function has captured.
  std::string capture(size_t id) {
    const Message& object = object_at(id);
    // A variable that the saver does not restore is looked up by its shared name, so that is set to
    // the checkpoint key.
    if (object.has("variable"))
      return add_node(object.message("variable").text("name"), "VarHandleOp",
                      {{"shared_name", keys_[id]}});
    if (object.has("constant")) return std::string(object.message("constant").text("operation"));
    if (object.has("asset")) {
      const std::vector<Asset> assets = assets_of(meta_graph_);
      const auto index =
          static_cast<size_t>(object.message("asset").integer("asset_file_def_index"));
      if (index < assets.size()) return assets[index].tensor;
    }
    for (const Message& child : object.messages("children")) {
      if (child.text("local_name") != "_create_resource") continue;
      const std::vector<std::string> makers = traces_of(object_at(child.integer("node_id")));
      if (!makers.empty()) return add_node("resource", makers.front(), {});
    }
    fail_with_cause(function_.attribute, Code::kUnsupportedOp,
                    "`{}` captures an object of a kind that is not supported", function_.attribute);
  }

  const Message& object_at(size_t id) const {
    if (id >= objects_.size()) fail(Code::kBadFile, "the model names object {}, but lacks it", id);
    return objects_[id];
  }

  MetaGraphDef& meta_graph_;
  ConcreteFunction function_;
  std::vector<Message> objects_;
  std::vector<std::string> keys_;
};

}  // namespace

std::string ConcreteFunction::prototype() const {
  // The input signature holds a tuple of positional arguments and a dictionary of keyword
  // arguments.
  std::vector<std::string> parts;
  for (const Message& group :
       record.message("canonicalized_input_signature").message("tuple_value").messages("values")) {
    const std::string bracketed = spell(group, true);
    if (bracketed.size() > 2) parts.push_back(bracketed.substr(1, bracketed.size() - 2));
  }
  return fmt::format("({}) -> {}", fmt::join(parts, ", "),
                     spell(record.message("output_signature"), false));
}

std::vector<ConcreteFunction> concrete_functions(const MetaGraphDef& meta_graph) {
  const std::vector<Message> objects = saved_objects(meta_graph);
  if (objects.empty()) return {};
  const Message object_graph = meta_graph.rest.message("object_graph_def");
  std::vector<ConcreteFunction> functions;
  for (const Message& child : objects.front().messages("children")) {
    const auto id = static_cast<size_t>(child.integer("node_id"));
    if (id >= objects.size()) continue;
    for (const std::string& name : traces_of(objects[id])) {
      functions.push_back({std::string(child.text("local_name")), name,
                           object_graph.lookup("concrete_functions", name)});
    }
  }
  return functions;
}

std::optional<MetaGraphDef> expose_function(const Document& document,
                                            const MetaGraphDef& meta_graph,
                                            const std::string& name) {
  if (name.empty() ? !signature_names(meta_graph).empty() : meta_graph.signatures.contains(name))
    return std::nullopt;
  const std::optional<ConcreteFunction> function = choose(concrete_functions(meta_graph), name);
  if (!function) return std::nullopt;
  MetaGraphDef exposed = meta_graph;
  SignatureDef signature = SignatureBuilder(document, exposed, *function).add_call();
  exposed.signatures.emplace(name.empty() ? kDefaultSignature : name, std::move(signature));
  return exposed;
}

}  // namespace trueshape::tensorflow
