#include "check/catalogue.h"

#include <set>

#include "frontends/tensorflow/interface.h"
#include "frontends/tensorflow/saved_functions.h"

namespace trueshape::diagnose {
namespace {

using tensorflow::MetaGraphDef;

ReportedShape as_declared(const tensorflow::DeclaredShape& declared) {
  if (!declared) return std::nullopt;
  std::vector<ReportedDim> shape;
  for (const int64_t size : *declared) shape.push_back(size < 0 ? ReportedDim("?") : size);
  return shape;
}

// What the file declares stands in wherever nothing could be derived.
template <class Ports>
std::vector<SignatureTensorInfo> describe(const std::vector<tensorflow::SignatureTensor>& listed,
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

Program lower_signature(const ModelFile& model, const MetaGraphDef& meta_graph,
                        const std::string& name) {
  const LowerOptions options{.signature = name, .tags = meta_graph.tags()};
  try {
    return name == tensorflow::kInitSignature ? Program(options) : lower(model, options);
  } catch (const Error&) {
    return Program(options);  // `check --signature` tells what is wrong with it
  }
}

GraphInfo describe(const ModelFile& model, const MetaGraphDef& meta_graph) {
  GraphInfo info{.tags = meta_graph.tags()};
  info.tensorflow_version = meta_graph.rest.message("meta_info_def").text("tensorflow_version");
  const tensorflow::Packaging packaging = model.graph()->packaging;
  for (const auto& [name, signature] : meta_graph.signatures) {
    const Program program = lower_signature(model, meta_graph, name);
    info.signatures.push_back(
        {name, std::string(signature.rest.text("method_name")),
         describe(inputs_of(signature, meta_graph, packaging), program.inputs()),
         describe(outputs_of(signature, meta_graph, packaging), program.outputs())});
  }
  for (const tensorflow::ConcreteFunction& function : concrete_functions(meta_graph)) {
    info.functions.push_back({function.attribute, function.prototype()});
  }
  std::set<std::string> ops;
  for_each_node(meta_graph.graph, [&](const tensorflow::NodeDef& node) { ops.insert(node.op); });
  info.ops.assign(ops.begin(), ops.end());
  return info;
}

}  // namespace

std::vector<GraphInfo> catalogue(const ModelFile& model) {
  std::vector<GraphInfo> graphs;
  if (model.format != Format::kSavedModel && model.format != Format::kMetaGraph) return graphs;
  for (const MetaGraphDef& meta_graph : model.graph()->meta_graphs)
    graphs.push_back(describe(model, meta_graph));
  return graphs;
}

}  // namespace trueshape::diagnose
