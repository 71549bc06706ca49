// The inputs and outputs that the user's options select in a graph, and the subgraph between them.
#pragma once

#include "core/ir/program.h"
#include "frontends/tensorflow/flat_graph.h"
#include "frontends/tensorflow/interface.h"

namespace trueshape::tensorflow {

class Boundary {
 public:
  struct Input {
    int vertex = 0;
    InputDeclaration declared;
    // For a tensor in the middle of the graph, which has no declared type: the name under which to
    // lower that tensor, so that its type can be inferred.
    std::string derive_from;
  };

  struct Output {
    Edge edge;
    Port port;  // without its value
  };

  Boundary(const Document& document, const MetaGraphDef& meta_graph, Library& library,
           const LowerOptions& options);

  const FlatGraph& graph() const { return graph_; }
  // In the model's order.
  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  // Vertices whose values the model itself supplies: asset paths, and a signature's defaults.
  const std::map<int, StoredTensor>& constants() const { return constants_; }
  // Placeholders that stand for tables.
  const std::vector<int>& tables() const { return tables_; }

 private:
  using Place = FlatGraph::Place;

  std::optional<Place> locate(std::string_view name, const std::vector<SignatureTensor>& listed,
                              const NameIndex& keys);
  void cut_signature_inputs();
  void cut_feeds();
  void cut_assets();
  void need_outputs();
  void collect_inputs();
  InputDeclaration declare(const NodeDef& node, int port, const SignatureTensor* listed) const;
  bool is_fed(const InputDeclaration& input) const;

  const Document& document_;
  const MetaGraphDef& meta_graph_;
  const LowerOptions& options_;
  const SignatureDef* signature_;
  std::vector<SignatureTensor> listed_inputs_;
  std::vector<SignatureTensor> listed_outputs_;
  NameIndex input_keys_;
  NameIndex feeds_;
  FlatGraph graph_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::map<int, StoredTensor> constants_;
  std::vector<int> tables_;
};

}  // namespace trueshape::tensorflow
