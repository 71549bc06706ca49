// Lists of tensors, which loops fill an item at a time. Changing an item moves no other.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// A size that is missing is unknown, or differs from item to item.
using PartialShape = std::vector<std::optional<Dim>>;

// A list, with what analysis knows of it at this point of the graph.
struct List {
  Value handle;  // a scalar of dtype kList
  DType dtype = DType::kUnknown;
  std::optional<Dim> length;
  // The shape that items must have, and the shape they are known to have. Empty for unknown ranks.
  std::optional<PartialShape> declared;
  std::optional<PartialShape> item;
  bool is_blank = false;  // no item has been set, so the first one will tell their shape
  Value stacked;          // the items as one tensor, for as long as the list is a view of it

  bool operator==(const List&) const = default;
};

// Items that have not been set read as zeros.
List new_list(Graph& graph, DType dtype, const Dim& length, std::optional<PartialShape> declared);
// The rows of `x`.
List unstack_list(Value x, std::optional<PartialShape> declared = {});
// Splits the rows of `x` into items of the given `lengths`, which must add up to the row count.
List split_list(Value x, Value lengths, std::optional<PartialShape> declared = {});

Dim list_length(const List& list);
List resize_list(List list, const Dim& length);

Value get_item(const List& list, Value index);
List gather_items(List list, Value indices);
// An index past the end is a finding unless the list `grows`.
List set_item(List list, Value index, Value item, bool grows = false);
List scatter_items(List list, Value indices, const List& items, bool grows = false);

Value stack_items(const List& list);
// The items joined along their first axis, and the int64 length of each.
Values concat_items(const List& list);

// Fills in sizes that the list does not know. Items are checked against them when they are read.
List expect_items(List list, const std::optional<PartialShape>& shape);

// What is known of a list that is either `a` or `b`, under the handle of `a`. Symbols from
// `first_inner` on belong to a block that has ended.
List merge_list_types(List a, const List& b, SymbolId first_inner);

}  // namespace trueshape::ops
