// StructuredValue messages: the nests of Python values that functions take and return.
#pragma once

#include <string>

#include "io/containers/protobuf/message.h"

namespace trueshape::tensorflow {

struct Leaf {
  std::string path;  // the keys and positions that lead to it: "boxes", "states/0"
  protobuf::Message value;
};

// In the order of tf.nest.flatten, which is that of a function's arguments and results.
std::vector<Leaf> leaves_of(const protobuf::Message& nest);

// As Python would show it, but with a tensor as its dtype and shape.
std::string spell(const protobuf::Message& nest, bool with_names);

}  // namespace trueshape::tensorflow
