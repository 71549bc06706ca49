#include "frontends/tensorflow/document.h"

namespace trueshape::tensorflow {
namespace {

using protobuf::Message;
using StringMap = std::map<std::string, std::string, std::less<>>;

template <class Value>
void add_entry(Message& message, std::string_view map, const std::string& key, const Value& value) {
  message.add(map, message.blank(map).add("key", key).add("value", value));
}

StringMap take_strings(Message& message, std::string_view map) {
  StringMap strings;
  for (const Message& entry : message.messages(map)) {
    strings.emplace(entry.text("key"), entry.text("value"));
  }
  message.clear(map);
  return strings;
}

std::vector<NodeDef> take_nodes(Message& parent, std::string_view field) {
  std::vector<NodeDef> nodes;
  for (Message& message : parent.messages(field)) {
    std::string name(message.text("name"));
    std::string op(message.text("op"));
    std::vector<std::string> inputs = message.texts("input");
    Attributes attributes;
    for (const Message& entry : message.messages("attr")) {
      attributes.emplace(entry.text("key"), Attribute(entry.bytes("value")));
    }
    message.clear("name").clear("op").clear("input").clear("attr");
    nodes.push_back({std::move(name), std::move(op), std::move(inputs), std::move(attributes),
                     std::move(message)});
  }
  parent.clear(field);
  return nodes;
}

Message encode(const NodeDef& node) {
  Message message = node.rest;
  message.add("name", node.name).add("op", node.op);
  for (const std::string& input : node.inputs) message.add("input", input);
  for (const auto& [key, value] : node.attributes) add_entry(message, "attr", key, value.encode());
  return message;
}

FunctionDef decode_function(Message message) {
  FunctionDef function{message.message("signature"), take_nodes(message, "node_def"),
                       take_strings(message, "ret"), take_strings(message, "control_ret")};
  function.rest = message.clear("signature");
  return function;
}

Message encode(const FunctionDef& function) {
  Message message = function.rest;
  message.add("signature", function.signature);
  for (const NodeDef& node : function.nodes) message.add("node_def", encode(node));
  for (const auto& [key, value] : function.results) add_entry(message, "ret", key, value);
  for (const auto& [key, value] : function.effects) add_entry(message, "control_ret", key, value);
  return message;
}

SignatureDef::Tensors take_tensors(Message& signature, std::string_view map) {
  SignatureDef::Tensors tensors;
  for (const Message& entry : signature.messages(map)) {
    tensors.emplace_back(entry.text("key"), entry.message("value"));
  }
  signature.clear(map);
  return tensors;
}

}  // namespace

const Attribute* NodeDef::find(std::string_view attribute) const {
  const auto found = attributes.find(attribute);
  return found == attributes.end() ? nullptr : &found->second;
}

GraphDef decode_graph(const Message& graph) {
  GraphDef decoded{.rest = graph};
  decoded.nodes = take_nodes(decoded.rest, "node");
  Message library = graph.message("library");
  for (Message& function : library.messages("function")) {
    decoded.functions.push_back(decode_function(std::move(function)));
  }
  decoded.rest.clear("library").add("library", library.clear("function"));
  return decoded;
}

Message encode(const GraphDef& graph) {
  Message message = graph.rest;
  for (const NodeDef& node : graph.nodes) message.add("node", encode(node));
  Message library = message.message("library");
  for (const FunctionDef& function : graph.functions) library.add("function", encode(function));
  return message.clear("library").add("library", library);
}

SignatureDef decode_signature(const Message& signature) {
  SignatureDef decoded{.rest = signature};
  decoded.inputs = take_tensors(decoded.rest, "inputs");
  decoded.outputs = take_tensors(decoded.rest, "outputs");
  return decoded;
}

Message encode(const SignatureDef& signature) {
  Message message = signature.rest;
  for (const auto& [key, info] : signature.inputs) add_entry(message, "inputs", key, info);
  for (const auto& [key, info] : signature.outputs) add_entry(message, "outputs", key, info);
  return message;
}

MetaGraphDef decode_meta_graph(const Message& meta_graph) {
  MetaGraphDef decoded{.graph = decode_graph(meta_graph.message("graph_def")), .rest = meta_graph};
  for (const Message& entry : meta_graph.messages("signature_def")) {
    decoded.signatures.emplace(entry.text("key"), decode_signature(entry.message("value")));
  }
  decoded.rest.clear("graph_def").clear("signature_def");
  return decoded;
}

Message encode(const MetaGraphDef& meta_graph) {
  Message message = meta_graph.rest;
  message.add("graph_def", encode(meta_graph.graph));
  for (const auto& [key, signature] : meta_graph.signatures) {
    add_entry(message, "signature_def", key, encode(signature));
  }
  return message;
}

}  // namespace trueshape::tensorflow
