// What backward passes do with lists. The gradient of a list is a list in which an item that is not
// set, or that lies past the end, stands for zeros.
#pragma once

#include "core/ops/control/list.h"

namespace trueshape::ops {

Value empty_list(Graph& graph);
// `item` may be a list itself.
Value appended(Value list, Value item);
// Stacks a list's items into a tensor of this type.
Value stacked_as(Value list, const Type& type);
// Adds two lists item by item.
Value add_lists(Value a, Value b);

}  // namespace trueshape::ops
