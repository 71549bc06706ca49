// The files that a graph reads on loading, which must be the model's own.
#pragma once

#include "frontends/tensorflow/document.h"
#include "frontends/tensorflow/op_call.h"

namespace trueshape::tensorflow {

// A tensor that the loader feeds with a file's path.
struct Asset {
  std::string tensor;
  std::string file_name;  // within assets/
};

std::vector<Asset> assets_of(const MetaGraphDef& meta_graph);

// Builds Document::side_files for a model in the folder `home`.
Folder read_side_files(const Document& document, const Folder& home);

// Looks for the file only in the model's assets/ folder, whatever folder `path` names.
Bytes open_asset(const Document& document, std::string_view path);

// The keys and values that InitializeTableFromTextFile, with these `settings`, reads from `file`.
std::pair<Tensor, Tensor> read_vocabulary(const Bytes& file, const OpCall& settings,
                                          DType key_dtype, DType value_dtype);

// The placeholders of a TensorFlow.js graph that stand for tables, each with its initializer's
// node.
std::map<std::string, std::string> initialized_inputs(const Document& document);

}  // namespace trueshape::tensorflow
