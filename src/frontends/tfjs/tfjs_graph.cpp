#include "frontends/tfjs/tfjs_graph.h"

#include <algorithm>
#include <unordered_map>

#include "frontends/tfjs/tfjs_weights.h"
#include "io/containers/protobuf/text_formats.h"

namespace trueshape {
namespace {

using tensorflow::GraphDef;
using tensorflow::NodeDef;
using tensorflow::schema;
using Weights = std::unordered_map<std::string, StoredTensor>;

// The files hold 32-bit numbers whatever type the graph declares.
StoredTensor as_declared(const StoredTensor& weight, const NodeDef& node) {
  const tensorflow::Attribute* declared = node.find("dtype");
  const DType dtype = declared ? declared->dtype() : weight.dtype();
  if (dtype == weight.dtype() || !is_plain(dtype) || !is_plain(weight.dtype())) return weight;
  return {dtype, weight.extents(), [=] { return weight.read().cast(dtype); }};
}

// Whether a constant has a type and a shape but no elements. In TensorFlow.js, that means that the
// value is missing, and not that it is all zeros.
bool lacks_elements(const tensorflow::Attribute& value) {
  protobuf::Message tensor = value.message().message("tensor");
  const auto shape = protobuf::read_shape(tensor.message("tensor_shape"));
  const bool is_empty = shape && std::ranges::count(*shape, 0) > 0;
  return !is_empty && tensor.clear("dtype").clear("tensor_shape").fields().empty();
}

GraphDef read_graph(const Json& json, const Weights& weights, const std::string& file_name) {
  GraphDef graph = tensorflow::decode_graph(from_json(schema()["GraphDef"], json, file_name));
  for_each_node(graph, [&](NodeDef& node) {
    if (node.op != "Const") return;
    if (const auto weight = weights.find(node.name); weight != weights.end()) {
      node.attributes["value"] = as_declared(weight->second, node);
    } else if (lacks_elements(node.attributes["value"])) {
      node.attributes.erase("value");
    }
  });
  return graph;
}

}  // namespace

tensorflow::Document read_tfjs_graph(const Folder& folder, const std::string& file_name,
                                     Json model) {
  Weights weights;
  for (auto& [name, tensor] : read_tfjs_weights(model["weightsManifest"], folder)) {
    weights[name] = std::move(tensor);
  }

  tensorflow::Document document(tensorflow::Packaging::kTfjs, file_name);
  tensorflow::MetaGraphDef& meta_graph = document.meta_graphs.emplace_back();
  meta_graph.graph = read_graph(model.at("modelTopology"), weights, file_name);
  if (const Json& initializer = model["modelInitializer"]; initializer.is_object()) {
    document.initializer = read_graph(initializer, weights, file_name);
  }
  // Early converters keep the signature among the user's metadata, where TensorFlow.js looks
  // first.
  const Json& early_signature = model["userDefinedMetadata"]["signature"];
  const Json& signature = early_signature.is_object() ? early_signature : model["signature"];
  if (signature.is_object()) {
    meta_graph.signatures.emplace(
        tensorflow::kDefaultSignature,
        tensorflow::decode_signature(from_json(schema()["SignatureDef"], signature, file_name)));
  }

  for (const char* key : {"modelTopology", "modelInitializer", "weightsManifest"}) model.erase(key);
  document.metadata = std::move(model);
  return document;
}

}  // namespace trueshape
