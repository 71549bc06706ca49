#include "core/ops/control/list_gradient.h"

#include "core/base/elements.h"
#include "core/ops/control/list_ops.h"
#include "core/ops/core.h"

namespace trueshape::ops {
namespace {

using Items = std::vector<Tensor>;

Items& items_in(Tensor& list) { return *list.mutable_data<Items>(); }

// (list, item)
struct Append final : ListOp {
  std::string_view name() const override { return "Append"; }
  void evaluate(Evaluation& call) const override {
    call.output() = call.take_input(0);
    items_in(call.output()).push_back(call.take_input(1));
  }
};

Tensor sum_of(const Tensor& a, const Tensor& b) {
  if (!a || !b) return a ? a : b;
  if (a.extents() != b.extents()) {
    fail(Code::kShapeMismatch, "a list's item has gradients of {} and {}", a.extents(),
         b.extents());
  }
  Tensor sum(a.dtype(), a.extents());
  for (int64_t i = 0; i < sum.size(); ++i) store(sum, i, load<double>(a, i) + load<double>(b, i));
  return sum;
}

// (list, terms), or (list, terms, the index for each term)
struct AddItems final : ListOp {
  std::string_view name() const override { return "AddItems"; }
  void evaluate(Evaluation& call) const override {
    const Items& terms = *call.input(1).data<Items>();
    const bool is_indexed = call.input_count() == 3;
    call.output() = call.take_input(0);
    Items& items = items_in(call.output());
    for (int64_t i = 0; i < std::ssize(terms) && (!is_indexed || i < call.input(2).size()); ++i) {
      if (!terms[i]) continue;
      // The forward pass has read this item, so the index is within a list that exists.
      const int64_t index = is_indexed ? load<int64_t>(call.input(2), i) : i;
      if (index >= std::ssize(items)) items.resize(index + 1);
      items.at(index) = sum_of(items.at(index), terms[i]);
    }
  }
};

// (list, indices) gives the list without those items, and a list of the removed items. If an index
// repeats, its last occurrence gets the item, because the last write won in the forward pass.
struct RemoveItems final : ListOp {
  std::string_view name() const override { return "RemoveItems"; }
  Types infer(Graph&, Inputs in) const override { return {in[0].type(), in[0].type()}; }
  void evaluate(Evaluation& call) const override {
    const Tensor& indices = call.input(1);
    call.output(0) = call.take_input(0);
    call.output(1) = Tensor(DType::kList, {});
    Items& rest = items_in(call.output(0));
    Items& removed = items_in(call.output(1));
    removed.resize(indices.size());
    for (int64_t i = indices.size() - 1; i >= 0; --i) {
      const auto index = load<uint64_t>(indices, i);
      if (index < rest.size()) std::swap(removed[i], rest[index]);
    }
  }
};

List list_of(Value handle, const Type& item) {
  return {.handle = handle,
          .dtype = item.dtype,
          .item = PartialShape(item.shape->begin(), item.shape->end())};
}

Value placed(Value items, Value indices) {
  Graph& graph = items.graph();
  return graph.add(AddItems(), {empty_list(graph), items, indices}).output();
}

}  // namespace

Value empty_list(Graph& graph) { return new_list(graph, DType::kUnknown, 0, {}).handle; }

Value appended(Value list, Value item) { return list.graph().add(Append(), {list, item}).output(); }

Value stacked_as(Value list, const Type& type) {
  const Shape& shape = *type.shape;
  List items = list_of(list, {type.dtype, Shape(shape.begin() + 1, shape.end())});
  items.length = shape.front();
  return stack_items(items);
}

Value add_lists(Value a, Value b) { return a.graph().add(AddItems(), {a, b}).output(); }

Values ResizeList::gradient(Node& node, Inputs output_gradients) const {
  return {Value(), node.graph->add(*this, {node.inputs[0], output_gradients[0]}).output()};
}

Values SplitToList::gradient(Node& node, Inputs output_gradients) const {
  const Value whole = node.inputs[0];
  if (node.inputs.size() > 1) {
    const Value zeros = node.graph->add(*this, {zeros_like(whole), node.inputs[1]}).output();
    List runs = list_of(add_lists(zeros, output_gradients[0]), whole.type());
    runs.item->front().reset();
    return {reshape(concat_items(runs)[0], whole.shape())};
  }
  return {stacked_as(resize_list({output_gradients[0]}, whole.dim(0)).handle, whole.type())};
}

Values SetItems::gradient(Node& node, Inputs output_gradients) const {
  Graph& graph = *node.graph;
  const Values parts = graph.add(RemoveItems(), {output_gradients[0], node.inputs[1]}).outputs();
  const Value item = node.inputs[2];
  if (item.dtype() == DType::kList) return {parts[0], Value(), parts[1]};
  return {parts[0], Value(), get_item(list_of(parts[1], item.type()), zero(graph, DType::kInt32))};
}

Values GatherItems::gradient(Node& node, Inputs output_gradients) const {
  return {placed(output_gradients[0], node.inputs[1])};
}

Values GetItem::gradient(Node& node, Inputs output_gradients) const {
  return {placed(appended(empty_list(*node.graph), output_gradients[0]), node.inputs[1])};
}

Values StackItems::gradient(Node&, Inputs output_gradients) const {
  return {unstack_list(output_gradients[0]).handle};
}

Values ConcatItems::gradient(Node& node, Inputs output_gradients) const {
  return {split_list(output_gradients[0], node.output(1)).handle};
}

}  // namespace trueshape::ops
