// What branches and loops share: their blocks become functions, and may pass lists along.
#pragma once

#include "convert/emit/emitter.h"

namespace trueshape::converting {

// A function, and the outer tensors that its last arguments stand for.
struct Body {
  Function& function;
  TensorRefs captured;
};

Function& add_function(GraphDraft& draft, std::string_view name);

// TensorFlow gives both functions of an If or a While the same arguments, so each also takes what
// the other has captured. Returns the outer tensors for those arguments.
TensorRefs share_captured(GraphDraft& draft, const Body& first, const Body& second);

Attribute types_of(const TensorRefs& tensors);
// What a function may declare of a value's shape.
protobuf::DeclaredShape declared_shape(Value value);

void add_branch_rules(Rules& rules);
void add_list_rules(Rules& rules);

}  // namespace trueshape::converting
