// Which graph of a document is meant, and what its inputs and outputs are unless a user says.
#pragma once

#include "tensorflow/document.h"

namespace trueshape::tensorflow {

// With no tags, the only graph or else the one for serving.
const MetaGraphDef& select_meta_graph(const Document& document,
                                      const std::vector<std::string>& tags);

// Those that are for callers.
std::vector<std::string> signature_names(const MetaGraphDef& meta_graph);

// With no name, the default signature or else the first. Null if the graph has none.
const SignatureDef* select_signature(const MetaGraphDef& meta_graph, const std::string& name);

// One tensor of a signature. A sparse or ragged one is several: "ids/indices", "ids/values".
struct SignatureTensor {
  std::string key;
  std::string tensor;
  DType dtype = DType::kUnknown;
  DeclaredShape shape;
};

std::vector<SignatureTensor> tensors_of(const SignatureDef::Tensors& listed, bool sorted = true);

// The nodes that nothing reads, leaving out those that only save, initialise, train or log.
std::vector<std::string> guess_outputs(const GraphDef& graph);

}  // namespace trueshape::tensorflow
