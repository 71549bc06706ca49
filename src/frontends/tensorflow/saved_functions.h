// The tf.functions that are attributes of a SavedModel's root object, such as `__call__`.
#pragma once

#include "frontends/tensorflow/document.h"

namespace trueshape::tensorflow {

// One trace of a function, for certain arguments.
struct ConcreteFunction {
  std::string attribute;
  std::string name;          // in the graph's library
  protobuf::Message record;  // a SavedConcreteFunction

  // "(x: float32 [?, 3], False) -> float32 [?, 2]"
  std::string prototype() const;
};

std::vector<ConcreteFunction> concrete_functions(const MetaGraphDef& meta_graph);

// The graph with one more signature, `name`, which calls the function of that name as traced for
// inference. With no name, it is the default signature, and calls `__call__` or the only function.
// Nothing is returned if the graph has that signature already, or no such function.
std::optional<MetaGraphDef> expose_function(const Document& document,
                                            const MetaGraphDef& meta_graph,
                                            const std::string& name);

}  // namespace trueshape::tensorflow
