// The main graph or a function's body, under edit. The two name their tensors differently.
#pragma once

#include "frontends/model_file.h"
#include "frontends/tensorflow/document.h"
#include "trueshape/options.h"

namespace trueshape::fixing {

using tensorflow::NodeDef;

struct Scope {
  // Null if there is no such node. `tensor` may be "node", "node:1", "node:output:0" or "^node".
  // The pointer lasts until a node is added.
  NodeDef* find(std::string_view tensor) const;
  // The input string that refers to a node's output. `argument` is the op's name for output `port`.
  std::string output(std::string_view node, std::string_view argument = "output",
                     int port = 0) const;
  // Adds the node and returns its output. `argument` is the op's name for that output.
  std::string add(NodeDef node, std::string_view argument = "output") const;
  // Replaces a node that has one output with an Identity of `tensor`, under the same name.
  void make_identity(const std::string& name, std::string tensor) const;

  std::vector<NodeDef>* nodes = nullptr;
  tensorflow::FunctionDef* function = nullptr;  // null for the main graph
  std::vector<std::string> needed;              // the nodes that the chosen outputs need
};

// The graph that the options select. This and needed_scopes require a TensorFlow model.
tensorflow::MetaGraphDef& chosen_graph(ModelFile& model, const Options& options);

// The main graph, and then each function that it calls for the chosen outputs, other than in a
// branch.
std::vector<Scope> needed_scopes(ModelFile& model, const Options& options);

}  // namespace trueshape::fixing
