#include <set>

#include "frontends/tfjs/tfjs_graph.h"
#include "frontends/tfjs/tfjs_output.h"
#include "io/containers/protobuf/text_formats.h"

namespace trueshape {
namespace {

using protobuf::Message;
using tensorflow::Attribute;

// An attribute with only the tensor's type and shape, which is how TensorFlow.js's converter stores
// a constant.
Attribute without_elements(const StoredTensor& value) {
  Message attribute(tensorflow::schema()["AttrValue"]);
  Message tensor = attribute.blank("tensor");
  tensor.add_integer("dtype", protobuf::number_of(value.dtype()));
  tensor.add("tensor_shape", protobuf::write_shape(value.extents()));
  return Attribute(attribute.add("tensor", tensor));
}

// Moves the constants of graphs into one list, which has each name only once.
class WeightList {
 public:
  Json take_from(tensorflow::GraphDef graph) {
    for_each_node(graph, [&](tensorflow::NodeDef& node) {
      if (node.op != "Const" || !node.find("value")) return;
      Attribute& value = node.attributes["value"];
      if (names_.insert(node.name).second) weights_.push_back({node.name, value.tensor()});
      value = without_elements(value.tensor());
    });
    return to_json(encode(graph));
  }

  std::span<const TfjsWeight> weights() const { return weights_; }

 private:
  std::set<std::string> names_;
  std::vector<TfjsWeight> weights_;
};

// `resourceId`, which ties an input to a table, is not part of the message, so it is carried over.
void update_signature(Json& json, const tensorflow::SignatureDef& signature) {
  Json updated = to_json(encode(signature));
  for (const auto& [key, info] : signature.inputs) {
    const Json& resource = json["inputs"][key]["resourceId"];
    if (!resource.is_null()) updated.member("inputs").member(key).member("resourceId") = resource;
  }
  json = std::move(updated);
}

}  // namespace

void write_tfjs_graph(const tensorflow::Document& document, const std::filesystem::path& path,
                      const WeightStorage& storage) {
  const tensorflow::MetaGraphDef& meta_graph = document.meta_graphs.front();
  Json model = document.metadata;
  WeightList list;
  model.member("modelTopology") = list.take_from(meta_graph.graph);
  if (document.initializer)
    model.member("modelInitializer") = list.take_from(*document.initializer);
  for (const auto& [name, signature] : meta_graph.signatures) {
    if (name != tensorflow::kDefaultSignature) continue;
    const bool is_early = model["userDefinedMetadata"]["signature"].is_object();
    update_signature((is_early ? model.member("userDefinedMetadata") : model).member("signature"),
                     signature);
  }

  TfjsOutput output(path, storage);
  model.member("weightsManifest") = Json::Array{output.write_group(list.weights())};
  output.commit(model);
}

}  // namespace trueshape
