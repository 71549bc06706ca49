#pragma once

#include <set>

#include "tensorflow/document.h"

namespace trueshape::tensorflow {

// The trainable variables: by node name in TensorFlow 1, and by checkpoint key in TensorFlow 2.
std::set<std::string> trainable_names(const Document& document, const MetaGraphDef& meta_graph);

}  // namespace trueshape::tensorflow
