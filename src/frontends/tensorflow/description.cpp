// The TensorFlow document's implementation of the ModelDocument interface.
#include <set>

#include "frontends/tensorflow/interface.h"
#include "frontends/tensorflow/lower.h"
#include "frontends/tensorflow/saved_functions.h"
#include "frontends/tensorflow/weights.h"
#include "io/containers/protobuf/text_formats.h"
#include "trueshape/report.h"

namespace trueshape::tensorflow {
namespace {

ReportedShape as_declared(const DeclaredShape& declared) {
  if (!declared) return std::nullopt;
  std::vector<ReportedDim> shape;
  for (const int64_t size : *declared) shape.push_back(size < 0 ? ReportedDim("?") : size);
  return shape;
}

// Uses the inferred dtypes and shapes, and falls back on the declared ones where inference failed.
template <class Ports>
std::vector<SignatureTensorInfo> describe(const std::vector<SignatureTensor>& listed,
                                          const Ports& ports) {
  const NameIndex names(ports, &Port::name);
  std::vector<SignatureTensorInfo> tensors;
  for (const auto& [key, tensor, dtype, shape] : listed) {
    SignatureTensorInfo& info =
        tensors.emplace_back(SignatureTensorInfo{{key, dtype, as_declared(shape)}, tensor});
    const std::optional<size_t> port = names.find(key);
    if (!port || ports[*port].value.is_opaque()) continue;
    info.dtype = ports[*port].value.dtype();
    info.shape = reported(ports[*port].value.shape());
  }
  return tensors;
}

Program lower_signature(const Document& document, const MetaGraphDef& meta_graph,
                        const std::string& name) {
  const LowerOptions options{.signature = name, .tags = meta_graph.tags()};
  try {
    return name == kInitSignature ? Program(options) : lower(document, options);
  } catch (const Error&) {
    return Program(options);  // `check --signature` reports the error
  }
}

GraphInfo describe(const Document& document, const MetaGraphDef& meta_graph) {
  GraphInfo info{.tags = meta_graph.tags()};
  info.tensorflow_version = meta_graph.rest.message("meta_info_def").text("tensorflow_version");
  const Packaging packaging = document.packaging;
  for (const auto& [name, signature] : meta_graph.signatures) {
    const Program program = lower_signature(document, meta_graph, name);
    info.signatures.push_back(
        {name, std::string(signature.rest.text("method_name")),
         describe(inputs_of(signature, meta_graph, packaging), program.inputs()),
         describe(outputs_of(signature, meta_graph, packaging), program.outputs())});
  }
  for (const ConcreteFunction& function : concrete_functions(meta_graph)) {
    info.functions.push_back({function.attribute, function.prototype()});
  }
  std::set<std::string> ops;
  for_each_node(meta_graph.graph, [&](const NodeDef& node) { ops.insert(node.op); });
  info.ops.assign(ops.begin(), ops.end());
  return info;
}

}  // namespace

Program Document::lower(const LowerOptions& options) const {
  return tensorflow::lower(*this, options);
}

void Document::store_weights(std::span<const TrainedWeight> trained, const LowerOptions& options) {
  std::map<std::string, Tensor> by_key;
  for (const TrainedWeight& weight : trained) by_key[weight.key] = weight.value;
  replace_weights(*this, by_key, options.tags);
}

StoredContents Document::contents() const {
  StoredContents stored;
  for (const MetaGraphDef& each : meta_graphs) stored.encoded_graphs += encode(each.graph).encode();
  for (const std::string& name : side_files.files_under("assets"))
    stored.files.push_back(side_files.open(name));
  if (checkpoint) {
    for (const auto& [name, tensor] : checkpoint->tensors) stored.weights.push_back(tensor);
  }
  return stored;
}

Json Document::settings_of(std::string_view name) const {
  Json settings;
  for_each_node(meta_graphs.front().graph, [&](const NodeDef& node) {
    if (node.name != name || !settings.is_null()) return;
    settings.member("op") = node.op;
    for (const auto& [key, attribute] : node.attributes) {
      // An attribute is an object with one member, which says its kind.
      const Json value = protobuf::to_json(attribute.message());
      if (value.as_object().empty()) continue;
      settings.member(key) = value.contains("s") ? attribute.text() : value.as_object()[0].second;
    }
  });
  return settings;
}

std::vector<std::vector<std::string>> Document::signatures() const {
  std::vector<std::vector<std::string>> all;
  for (const MetaGraphDef& meta_graph : meta_graphs) {
    std::vector<std::string>& names = all.emplace_back();
    for (const auto& [name, signature] : meta_graph.signatures) names.push_back(name);
  }
  return all;
}

std::vector<GraphInfo> Document::describe_graphs() const {
  std::vector<GraphInfo> graphs;
  if (packaging != Packaging::kSavedModel && packaging != Packaging::kMetaGraph) return graphs;
  for (const MetaGraphDef& meta_graph : meta_graphs) graphs.push_back(describe(*this, meta_graph));
  return graphs;
}

std::vector<std::string> Document::output_keys() const { return structured_output_keys(*this); }

}  // namespace trueshape::tensorflow
