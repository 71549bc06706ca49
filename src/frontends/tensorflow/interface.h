// Selects a document's graph and signature, and gives their default inputs and outputs.
#pragma once

#include "frontends/tensorflow/document.h"

namespace trueshape::tensorflow {

// With no tags, selects the only graph, or else the one for serving, or else the first.
const MetaGraphDef& select_meta_graph(const Document& document,
                                      const std::vector<std::string>& tags);

// The names of the signatures that are for callers, without the internal ones.
std::vector<std::string> signature_names(const MetaGraphDef& meta_graph);

// With no name, the default signature or else the first. Null if the graph has none.
const SignatureDef* select_signature(const MetaGraphDef& meta_graph, const std::string& name);

// One tensor of a signature. A sparse or ragged tensor becomes several, such as "ids/indices" and
// "ids/values".
struct SignatureTensor {
  std::string key;
  std::string tensor;
  DType dtype = DType::kUnknown;
  DeclaredShape shape;
};

// A signature is a map, which TensorFlow writes in no reliable order. So in TensorFlow's formats
// the tensors are sorted by key, unless these collections of the meta graph give the order.
constexpr std::string_view kInputOrder = "signature_input_order";
constexpr std::string_view kOutputOrder = "signature_output_order";

// The tensors in the order that callers pass and receive them. For TensorFlow.js, that is the order
// of the file.
std::vector<SignatureTensor> inputs_of(const SignatureDef& signature,
                                       const MetaGraphDef& meta_graph, Packaging packaging);
std::vector<SignatureTensor> outputs_of(const SignatureDef& signature,
                                        const MetaGraphDef& meta_graph, Packaging packaging);

// The names under which `predict` of TensorFlow.js returns the outputs. Empty if it returns a list.
std::vector<std::string> structured_output_keys(const Document& document);

// The nodes that nothing reads, leaving out those that only save, initialise, train or log.
std::vector<std::string> guess_outputs(const GraphDef& graph);

}  // namespace trueshape::tensorflow
