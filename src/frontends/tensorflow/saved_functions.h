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

// Returns a copy of the graph with a new signature `name`, which calls the inference trace of the
// function of that name. With no name, it adds the default signature, which calls `__call__` or the
// only function. It returns nothing if the graph already has that signature, or has no such
// function.
std::optional<MetaGraphDef> expose_function(const Document& document,
                                            const MetaGraphDef& meta_graph,
                                            const std::string& name);

}  // namespace trueshape::tensorflow
