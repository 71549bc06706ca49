// The protobuf file, binary or text, that holds the graphs in TensorFlow's three formats.
#pragma once

#include <optional>

#include "frontends/tensorflow/document.h"

namespace trueshape::tensorflow {

// Detects whether `file` starts like a SavedModel, a MetaGraphDef or a GraphDef. It looks at only a
// few fields, so it is cheap and also recognises a truncated file.
std::optional<Packaging> sniff(const Bytes& file);

// Reads `file` as a message of the type that `packaging` has.
Document read_proto(const Bytes& file, Packaging packaging);

// Encodes the document as the message that read_proto() reads.
std::string write_proto(const Document& document, bool as_text = false);

}  // namespace trueshape::tensorflow
