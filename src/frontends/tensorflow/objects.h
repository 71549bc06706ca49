// The Python objects that TensorFlow 2 saves beside a graph.
#pragma once

#include <set>

#include "frontends/tensorflow/document.h"

namespace trueshape::tensorflow {

// SavedObject messages, by id. The first is the root. TensorFlow 1 has none.
std::vector<protobuf::Message> saved_objects(const MetaGraphDef& meta_graph);

// The checkpoint key of each of `objects`, or an empty string for an object without a value.
std::vector<std::string> checkpoint_keys(const Document& document,
                                         const std::vector<protobuf::Message>& objects);

// Where the checkpoint holds each variable that a signature's function captures, by the name of the
// node that stands for it in the graph.
std::map<std::string, std::string> captured_checkpoint_keys(const Document& document,
                                                            const MetaGraphDef& meta_graph);

// The trainable variables: by node name in TensorFlow 1, and by checkpoint key in TensorFlow 2.
std::set<std::string> trainable_names(const Document& document, const MetaGraphDef& meta_graph);

}  // namespace trueshape::tensorflow
