#include "core/ops/control/list.h"

#include <algorithm>

#include "core/ops/control/list_ops.h"
#include "core/ops/core.h"

namespace trueshape::ops {
namespace {

// Returns the size if `a` and `b` agree and it uses no symbol from inside the block.
std::optional<Dim> common(const std::optional<Dim>& a, const std::optional<Dim>& b,
                          SymbolId first_inner) {
  if (!a || a != b) return std::nullopt;
  std::vector<SymbolId> symbols;
  a->collect_symbols(symbols);
  const bool is_inner =
      std::ranges::any_of(symbols, [&](SymbolId id) { return id >= first_inner; });
  return is_inner ? std::nullopt : a;
}

std::optional<PartialShape> common(std::optional<PartialShape> a,
                                   const std::optional<PartialShape>& b, SymbolId first_inner) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  for (size_t axis = 0; axis < a->size(); ++axis)
    (*a)[axis] = common((*a)[axis], (*b)[axis], first_inner);
  return a;
}

// Notes that the list now also holds items of this type, which must be as declared.
void admit(List& list, DType dtype, PartialShape shape) {
  Graph& graph = list.handle.graph();
  if (dtype != list.dtype) fail(Code::kInvalidOp, "a list of {} cannot hold {}", list.dtype, dtype);
  if (list.declared && list.declared->size() != shape.size()) {
    fail(Code::kShapeMismatch, "the list's items have rank {}, not {}", list.declared->size(),
         shape.size());
  }
  for (size_t axis = 0; list.declared && axis < shape.size(); ++axis) {
    const std::optional<Dim>& wanted = (*list.declared)[axis];
    if (!wanted || !shape[axis]) continue;
    graph.require_equal(*shape[axis], *wanted, "an item has the size {0} where its list needs {1}");
    shape[axis] = wanted;
  }
  list.item = list.is_blank ? shape : common(list.item, shape, graph.symbols().count());
  list.is_blank = false;
  list.stacked = {};
}

const PartialShape& known_item(const List& list) {
  if (!list.item) fail(Code::kUnsupportedOp, "the list's items have no one known rank");
  return *list.item;
}

Value scalar_index(Value index) {
  require_integer(index, "the index");
  return reshape(index, {});
}

void require_indices(Value indices) {
  require_integer(indices, "the indices");
  require_rank(indices, 1, "the indices");
}

List parts_of(const Values& operands, const Dim& count, PartialShape part,
              std::optional<PartialShape> declared) {
  const Value handle = operands[0].graph().add(SplitToList(), operands).output();
  List list{handle, operands[0].dtype(), count, std::move(declared), {}, true};
  admit(list, list.dtype, std::move(part));
  return list;
}

}  // namespace

List new_list(Graph& graph, DType dtype, const Dim& length, std::optional<PartialShape> declared) {
  const Value handle =
      graph.add(ResizeList(), {size_scalar(graph, length, DType::kInt64)}).output();
  return {handle, dtype, length, declared, std::move(declared), true};
}

List unstack_list(Value x, std::optional<PartialShape> declared) {
  require_min_rank(x, 1, "the tensor");
  List list =
      parts_of({x}, x.dim(0), {x.shape().begin() + 1, x.shape().end()}, std::move(declared));
  list.stacked = x;
  return list;
}

List split_list(Value x, Value lengths, std::optional<PartialShape> declared) {
  require_min_rank(x, 1, "the tensor");
  require_indices(lengths);
  PartialShape part(x.shape().begin(), x.shape().end());
  part[0].reset();
  return parts_of({x, lengths}, lengths.dim(0), std::move(part), std::move(declared));
}

Dim list_length(const List& list) {
  if (list.length) return *list.length;
  return read_sizes(list.handle.graph().add(ListLength(), {list.handle}).output())[0];
}

List resize_list(List list, const Dim& length) {
  Graph& graph = list.handle.graph();
  list.handle =
      graph.add(ResizeList(), {size_scalar(graph, length, DType::kInt64), list.handle}).output();
  list.length = length;
  list.stacked = {};
  return list;
}

Value get_item(const List& list, Value index) {
  index = scalar_index(index);
  if (list.stacked) return gather(list.stacked, index);
  return index.graph().add(GetItem(list.dtype, known_item(list)), {list.handle, index}).output();
}

List gather_items(List list, Value indices) {
  require_indices(indices);
  if (list.stacked) return unstack_list(gather(list.stacked, indices), list.declared);
  list.handle = indices.graph().add(GatherItems(), {list.handle, indices}).output();
  list.length = indices.dim(0);
  return list;
}

List set_item(List list, Value index, Value item, bool grows) {
  admit(list, item.dtype(), {item.shape().begin(), item.shape().end()});
  list.handle =
      item.graph().add(SetItems(grows), {list.handle, scalar_index(index), item}).output();
  if (grows) list.length.reset();
  return list;
}

List scatter_items(List list, Value indices, const List& items, bool grows) {
  Graph& graph = indices.graph();
  require_indices(indices);
  graph.require_equal(indices.dim(0), list_length(items), "there are {0} indices for {1} items");
  admit(list, items.dtype, known_item(items));
  list.handle = graph.add(SetItems(grows), {list.handle, indices, items.handle}).output();
  if (grows) list.length.reset();
  return list;
}

Value stack_items(const List& list) {
  if (list.stacked) return list.stacked;
  return list.handle.graph()
      .add(StackItems(list.dtype, known_item(list), list.length), {list.handle})
      .output();
}

Values concat_items(const List& list) {
  return list.handle.graph()
      .add(ConcatItems(list.dtype, known_item(list), list.length), {list.handle})
      .outputs();
}

List expect_items(List list, const std::optional<PartialShape>& shape) {
  if (!list.item) list.item = shape;
  if (!shape || shape->size() != list.item->size()) return list;
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    if (!(*list.item)[axis]) (*list.item)[axis] = (*shape)[axis];
  }
  return list;
}

List merge_list_types(List a, const List& b, SymbolId first_inner) {
  if (a.dtype != b.dtype) fail(Code::kInvalidOp, "a list holds either {} or {}", a.dtype, b.dtype);
  const bool only_b_is_blank = b.is_blank && !a.is_blank;
  if (a.is_blank && !b.is_blank) a.item = b.item;
  a.item = common(a.item, only_b_is_blank ? a.item : b.item, first_inner);
  a.declared = common(a.declared, b.declared, first_inner);
  a.length = common(a.length, b.length, first_inner);
  a.is_blank = a.is_blank && b.is_blank;
  if (a.handle != b.handle) a.stacked = {};
  return a;
}

}  // namespace trueshape::ops
