#include "convert/graph/package.h"

#include "convert/graph/functions.h"
#include "convert/graph/unfreeze.h"
#include "frontends/tensorflow/interface.h"
#include "frontends/tensorflow/lower.h"

namespace trueshape::converting {
namespace {

using protobuf::Message;
using tensorflow::Document;
using tensorflow::GraphDef;
using tensorflow::MetaGraphDef;
using tensorflow::Packaging;

GraphDef graph_of(Nodes nodes, int64_t producer) {
  GraphDef graph{std::move(nodes)};
  graph.rest.add("versions", graph.rest.blank("versions").add_integer("producer", producer));
  return graph;
}

GraphDef graph_of(const GraphDraft& draft) {
  GraphDef graph = graph_of(draft.nodes, draft.producer);
  graph.functions = draft.kept_functions;
  for (const Function& function : draft.functions) {
    graph.functions.push_back(define_function(function, draft));
  }
  return graph;
}

tensorflow::SignatureDef signature_of(std::span<const Endpoint> inputs,
                                      std::span<const Endpoint> outputs) {
  const auto listed = [](std::span<const Endpoint> endpoints) {
    tensorflow::SignatureDef::Tensors tensors;
    for (const auto& [key, node, dtype, shape] : endpoints) {
      Message info(tensorflow::schema()["TensorInfo"]);
      info.add("name", fmt::format("{}:{}", node_of(node), port_of(node)));
      info.add_integer("dtype", protobuf::number_of(dtype));
      tensors.emplace_back(key, info.add("tensor_shape", protobuf::write_shape(shape)));
    }
    return tensors;
  };
  tensorflow::SignatureDef signature{listed(inputs), listed(outputs)};
  signature.rest.add("method_name", std::string("tensorflow/serving/predict"));
  return signature;
}

void record_order(const tensorflow::SignatureDef::Tensors& listed, std::string_view collection,
                  MetaGraphDef& meta_graph) {
  std::vector<std::string> keys;
  for (const auto& [key, info] : listed) keys.push_back(key);
  if (!std::ranges::is_sorted(keys))
    add_collection(meta_graph, std::string(collection), "bytes_list", keys);
}

void add_signature(const GraphDraft& draft, std::string_view name, MetaGraphDef& meta_graph) {
  tensorflow::SignatureDef signature = signature_of(draft.inputs, draft.outputs);
  record_order(signature.inputs, tensorflow::kInputOrder, meta_graph);
  record_order(signature.outputs, tensorflow::kOutputOrder, meta_graph);
  meta_graph.signatures.emplace(name, std::move(signature));
}

void tag_for_serving(Document& document) {
  document.rest.clear("saved_model_schema_version").add_integer("saved_model_schema_version", 1);
  MetaGraphDef& meta_graph = document.meta_graphs.front();
  if (!meta_graph.tags().empty()) return;
  Message info = meta_graph.rest.message("meta_info_def");
  meta_graph.rest.clear("meta_info_def")
      .add("meta_info_def", info.add("tags", std::string("serve")));
}

// Adds the nodes that fill the tables, and the `init_all_tables` op that makes TensorFlow run them.
void add_table_initializer_nodes(GraphDraft& draft, MetaGraphDef& meta_graph) {
  if (draft.table_initializer_nodes.empty()) return;
  Nodes& nodes = meta_graph.graph.nodes;
  const Positions present = positions_of(nodes);
  NodeDef all{draft.claim("init_all_tables"), "NoOp"};
  for (const NodeDef& node : draft.table_initializer_nodes) {
    if (!present.contains(node.name)) nodes.push_back(node);
    if (node.op == "LookupTableImportV2") all.inputs.push_back('^' + node.name);
  }
  for (const char* collection : {"table_initializer", "saved_model_main_op"}) {
    add_collection(meta_graph, collection, "node_list", {all.name});
  }
  nodes.push_back(std::move(all));
}

}  // namespace

Document package(GraphDraft draft, Packaging packaging, std::string_view signature) {
  Document document(packaging);
  MetaGraphDef& meta_graph = document.meta_graphs.emplace_back();
  if (packaging == Packaging::kSavedModel || packaging == Packaging::kMetaGraph) {
    document.checkpoint = unfreeze(draft, lower_draft(draft), meta_graph);
  }
  meta_graph.graph = graph_of(draft);
  if (packaging != Packaging::kFrozenGraph) add_signature(draft, signature, meta_graph);
  if (packaging == Packaging::kSavedModel) tag_for_serving(document);
  if (packaging != Packaging::kTfjs) {
    add_table_initializer_nodes(draft, meta_graph);
    return document;
  }
  if (!draft.table_initializer_nodes.empty())
    document.initializer = graph_of(draft.table_initializer_nodes, draft.producer);
  document.metadata =
      Json::Object{{"format", "graph-model"}, {"convertedBy", "Trueshape " TRUESHAPE_VERSION}};
  return document;
}

Program lower_draft(const GraphDraft& draft) {
  LowerOptions options;
  for (const Endpoint& output : draft.outputs) options.outputs.push_back(output.node);
  return tensorflow::lower(package(draft, Packaging::kFrozenGraph), options,
                           tensorflow::SizeGuess::kNone);
}

Document repackage(Document document, const Program& program, Packaging packaging) {
  document.packaging = packaging;
  // The source's path and side files do not belong to the result.
  document.path.clear();
  document.side_files = {};
  document.meta_graphs = {select_meta_graph(document, program.options().tags)};
  if (packaging == Packaging::kSavedModel) tag_for_serving(document);
  MetaGraphDef& meta_graph = document.meta_graphs.front();
  if (select_signature(meta_graph, "") != nullptr) return document;

  GraphDraft named(program, Consumer::kTensorFlow);
  for (size_t i = 0; i < named.inputs.size(); ++i)
    named.inputs[i].node = program.inputs()[i].aliases.at(0);
  for (size_t i = 0; i < named.outputs.size(); ++i) {
    named.outputs[i].node = program.outputs()[i].aliases.at(0);
  }
  add_signature(named, tensorflow::kDefaultSignature, meta_graph);
  return document;
}

}  // namespace trueshape::converting
