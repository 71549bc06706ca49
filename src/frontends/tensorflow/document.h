// A TensorFlow model as its files hold it. What Trueshape may edit is in plain members; each `rest`
// keeps all other fields of the message, known or not, so that they are written back.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontends/model_document.h"
#include "frontends/tensorflow/attribute.h"
#include "frontends/tensorflow/schema.h"
#include "io/containers/checkpoint/bundle.h"
#include "io/containers/json.h"

namespace trueshape::tensorflow {

struct NodeDef {
  // Null if the node has no such attribute.
  const Attribute* find(std::string_view attribute) const;

  std::string name;
  std::string op;
  // "node" or "node:1"; in a function, "argument" or "node:output:1". "^node" is a control edge.
  std::vector<std::string> inputs;
  Attributes attributes;
  protobuf::Message rest{schema()["NodeDef"]};
};

struct FunctionDef {
  std::string name() const { return std::string(signature.text("name")); }

  protobuf::Message signature{schema()["OpDef"]};
  std::vector<NodeDef> nodes;
  std::map<std::string, std::string, std::less<>> results;  // the tensor of each output argument
  std::map<std::string, std::string, std::less<>>
      effects;  // nodes that run though nothing reads them
  protobuf::Message rest{schema()["FunctionDef"]};
};

struct GraphDef {
  // The version of the writer, which some ops' meanings depend on.
  int64_t producer() const { return rest.message("versions").integer("producer"); }

  std::vector<NodeDef> nodes;
  std::vector<FunctionDef> functions;
  protobuf::Message rest{schema()["GraphDef"]};  // without the library's functions
};

struct SignatureDef {
  // TensorInfo messages by key. A TensorFlow.js model lists them in an order that matters.
  using Tensors = std::vector<std::pair<std::string, protobuf::Message>>;

  Tensors inputs;
  Tensors outputs;
  protobuf::Message rest{schema()["SignatureDef"]};
};

struct MetaGraphDef {
  std::vector<std::string> tags() const { return rest.message("meta_info_def").texts("tags"); }

  GraphDef graph;
  std::map<std::string, SignatureDef, std::less<>> signatures;
  // The tags, the saver, collections, assets and the object graph.
  protobuf::Message rest{schema()["MetaGraphDef"]};
};

enum class Packaging : uint8_t { kSavedModel, kMetaGraph, kFrozenGraph, kTfjs };

constexpr std::string_view kDefaultSignature = "serving_default";
// This signature is not for callers. Its output is the op that a loader runs.
constexpr std::string_view kInitSignature = "__saved_model_init_op";

// For a TensorFlow.js model, `metadata` is model.json without the graphs and the manifest.
struct Document final : ModelDocument {
  explicit Document(Packaging packaging, std::filesystem::path path = {})
      : packaging(packaging), path(std::move(path)) {}

  Program lower(const LowerOptions& options) const override;
  void store_weights(std::span<const TrainedWeight> trained, const LowerOptions& options) override;
  StoredContents contents() const override;
  Json settings_of(std::string_view name) const override;
  std::vector<std::vector<std::string>> signatures() const override;
  std::vector<GraphInfo> describe_graphs() const override;
  std::vector<std::string> output_keys() const override;

  Packaging packaging;
  std::filesystem::path path;  // of the file that holds the graph

  // Only a SavedModel has more than one. A TensorFlow.js model's weights are in its constants.
  std::vector<MetaGraphDef> meta_graphs;
  protobuf::Message rest{schema()["SavedModel"]};
  // The variables, unless the model came without a checkpoint.
  std::optional<checkpoint::Bundle> checkpoint;
  // Assets, and any other files that a loader reads besides the graphs and the variables.
  Folder side_files;

  // For a TensorFlow.js model, the graph that fills its tables.
  std::optional<GraphDef> initializer;
};

GraphDef decode_graph(const protobuf::Message& graph);
SignatureDef decode_signature(const protobuf::Message& signature);
MetaGraphDef decode_meta_graph(const protobuf::Message& meta_graph);

protobuf::Message encode(const GraphDef& graph);
protobuf::Message encode(const SignatureDef& signature);
protobuf::Message encode(const MetaGraphDef& meta_graph);

// Calls `visit` on each node of `graph` and of its functions.
template <class Graph, class Visit>
void for_each_node(Graph& graph, const Visit& visit) {
  for (auto& node : graph.nodes) visit(node);
  for (auto& function : graph.functions) {
    for (auto& node : function.nodes) visit(node);
  }
}

}  // namespace trueshape::tensorflow
