// Which graph of a document is meant, and what its inputs and outputs are unless a user says.
#pragma once

#include "frontends/tensorflow/document.h"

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

// A signature is a map, and TensorFlow writes it in no order to rely on. So in its formats the
// tensors are sorted by key, unless these collections of the meta graph list the keys.
constexpr std::string_view kInputOrder = "signature_input_order";
constexpr std::string_view kOutputOrder = "signature_output_order";

// In the order that callers give and take them. For TensorFlow.js, that is the file's.
std::vector<SignatureTensor> inputs_of(const SignatureDef& signature,
                                       const MetaGraphDef& meta_graph, Packaging packaging);
std::vector<SignatureTensor> outputs_of(const SignatureDef& signature,
                                        const MetaGraphDef& meta_graph, Packaging packaging);

// The names under which `predict` of TensorFlow.js returns the outputs. Empty if it returns a list.
std::vector<std::string> structured_output_keys(const Document& document);

// The nodes that nothing reads, leaving out those that only save, initialise, train or log.
std::vector<std::string> guess_outputs(const GraphDef& graph);

}  // namespace trueshape::tensorflow
