// The protobuf file, binary or text, at the heart of TensorFlow's three formats.
#pragma once

#include <optional>

#include "frontends/tensorflow/document.h"

namespace trueshape::tensorflow {

// Whether `file` starts as a SavedModel, a MetaGraphDef or a GraphDef does. It looks at a few
// fields only, so it is cheap and knows a file that is cut short.
std::optional<Packaging> sniff(const Bytes& file);

// Reads `file` as a message of the type that `packaging` has.
Document read_proto(const Bytes& file, Packaging packaging);

// What read_proto() read.
std::string write_proto(const Document& document, bool as_text = false);

}  // namespace trueshape::tensorflow
