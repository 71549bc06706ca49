// TensorList and TensorArray. An array's contents travel as a list along its `flow` edge, which
// orders its reads and writes. Its handle only identifies the node that created it.
#include "core/ops/core.h"
#include "frontends/tensorflow/node_call.h"

namespace trueshape::tensorflow {
namespace {

using ops::List;
using ItemShape = std::optional<ops::PartialShape>;

ItemShape from_declared(const DeclaredShape& declared) {
  if (!declared) return std::nullopt;
  ops::PartialShape shape;
  for (const int64_t size : *declared)
    shape.push_back(size < 0 ? std::nullopt : std::optional<Dim>(size));
  return shape;
}

// An `element_shape` operand: -1 for an unknown size, or a scalar for an unknown rank.
ItemShape item_shape(const NodeCall& call, int index) {
  if (index >= std::ssize(call.operands)) return std::nullopt;
  const Value sizes = call.tensor(index);
  const std::optional<Elements> elements = sizes.elements();
  if (sizes.rank() == 0 || !elements) return std::nullopt;
  ops::PartialShape shape;
  for (const std::optional<Element>& size : *elements) {
    const bool is_known = size && size->numerator.bounds().low >= 0;
    shape.push_back(is_known ? std::optional(size->numerator) : std::nullopt);
  }
  return shape;
}

Dim length_operand(const NodeCall& call, int index) {
  return ops::read_sizes(ops::reshape(call.tensor(index), {}))[0];
}

DType item_dtype(const NodeCall& call) { return call.attributes.dtype("element_dtype"); }

// A list of lists or of resources is only ever used by gradients.
bool serves_gradient(const NodeCall& call) {
  const int64_t type = call.attributes.attribute("element_dtype").message().integer("type");
  return type == protobuf::kVariantType || type == protobuf::kResourceType;
}

Operands empty_list(const NodeCall& call) {
  if (serves_gradient(call)) return {Unusable()};
  return {ops::new_list(call.graph(), item_dtype(call), 0, item_shape(call, 0))};
}

Operands reserve(const NodeCall& call) {
  return {
      ops::new_list(call.graph(), item_dtype(call), length_operand(call, 1), item_shape(call, 0))};
}

Operands set_item(const NodeCall& call) {
  const bool grows = call.attributes.flag("resize_if_index_out_of_bounds");
  return {ops::set_item(call.list(0), call.tensor(1), call.tensor(2), grows)};
}

Operands push_back(const NodeCall& call) {
  if (serves_gradient(call)) return {Unusable()};
  const Dim length = ops::list_length(call.list(0));
  const Value last = ops::size_scalar(call.graph(), length);
  return {ops::set_item(ops::resize_list(call.list(0), length + 1), last, call.tensor(1))};
}

Operands pop_back(const NodeCall& call) {
  const List list = ops::expect_items(call.list(0), item_shape(call, 1));
  const Dim length = ops::list_length(list);
  call.graph().require_at_least(length, 1, "it pops from a list of {0} items");
  const Value last = ops::get_item(list, ops::size_scalar(call.graph(), length - 1));
  return {ops::resize_list(list, length - 1), last};
}

Operands stack(const NodeCall& call) {
  List list = ops::expect_items(call.list(0), item_shape(call, 1));
  if (const int64_t count = call.attributes.integer("num_elements", -1); count >= 0) {
    list.length = call.graph().require_equal(count, ops::list_length(list),
                                             "it expects {0} items, but the list has {1}");
  }
  return {ops::stack_items(list)};
}

// Items may differ in their first size, so the declared first size is ignored.
Operands concat(const List& list, ItemShape shape) {
  if (shape && !shape->empty()) shape->front().reset();
  const Values results = ops::concat_items(ops::expect_items(list, shape));
  return {results[0], results[1]};
}

Operands scatter_to_new(const NodeCall& call) {
  const Dim length = call.operands.size() > 3
                         ? max(ops::read_integers(ops::reshape(call.tensor(3), {}))[0], 0)
                         : 0;
  const List blank = ops::new_list(call.graph(), item_dtype(call), length, item_shape(call, 2));
  return {ops::scatter_items(blank, call.tensor(1), ops::unstack_list(call.tensor(0)), true)};
}

Operands element_shape(const NodeCall& call) {
  const DType dtype = call.attributes.dtype("shape_type");
  const ItemShape& declared = call.list(0).declared;
  if (!declared) return {ops::scalar(call.graph(), dtype, -1)};
  Shape sizes;
  for (const std::optional<Dim>& size : *declared) sizes.push_back(size.value_or(-1));
  return {ops::sizes(call.graph(), sizes, dtype)};
}

Operands length_of(const List& list) {
  return {ops::size_scalar(list.handle.graph(), ops::list_length(list))};
}

Operands new_array(const NodeCall& call) {
  return {Handle{&call.node},
          ops::new_list(call.graph(), call.attributes.dtype("dtype"), length_operand(call, 0),
                        from_declared(call.attributes.shape("element_shape")))};
}

bool array_grows(const NodeCall& call) {
  const Attribute* dynamic = call.handle(0).maker->find("dynamic_size");
  return dynamic != nullptr && dynamic->flag();
}

Operands gather_array(const NodeCall& call) {
  const List list =
      ops::expect_items(call.list(2), from_declared(call.attributes.shape("element_shape")));
  return {ops::stack_items(ops::gather_items(list, call.tensor(1)))};
}

Operands concat_array(const NodeCall& call) {
  ItemShape shape = from_declared(call.attributes.shape("element_shape_except0"));
  if (shape) shape->emplace(shape->begin());
  return concat(call.list(1), shape);
}

Operands split_into_array(const NodeCall& call) {
  const List parts = ops::split_list(call.tensor(1), call.tensor(2));
  return {ops::scatter_items(call.list(3), ops::iota(call.graph(), *parts.length), parts,
                             array_grows(call))};
}

void add_array_nodes(NodeTable& table) {
  table.add("TensorArrayV3", new_array);
  table.add("TensorArrayWriteV3", [](const NodeCall& call) {
    return Operands{ops::set_item(call.list(3), call.tensor(1), call.tensor(2), array_grows(call))};
  });
  table.add("TensorArrayReadV3", [](const NodeCall& call) {
    return Operands{ops::get_item(call.list(2), call.tensor(1))};
  });
  table.add("TensorArrayScatterV3", [](const NodeCall& call) {
    const List rows = ops::unstack_list(call.tensor(2));
    return Operands{ops::scatter_items(call.list(3), call.tensor(1), rows, array_grows(call))};
  });
  table.add("TensorArrayGatherV3", gather_array);
  table.add("TensorArrayConcatV3", concat_array);
  table.add("TensorArraySplitV3", split_into_array);
  table.add("TensorArraySizeV3", [](const NodeCall& call) { return length_of(call.list(1)); });
  table.add("TensorArrayCloseV3", [](const NodeCall&) { return Operands(); });
}

}  // namespace

void add_list_nodes(NodeTable& table) {
  table.add("EmptyTensorList", empty_list);
  table.add("TensorListReserve", reserve);
  table.add("TensorListFromTensor", [](const NodeCall& call) {
    return Operands{ops::unstack_list(call.tensor(0), item_shape(call, 1))};
  });
  table.add("TensorListSplit", [](const NodeCall& call) {
    ItemShape shape = item_shape(call, 1);
    if (shape && !shape->empty()) shape->front().reset();
    return Operands{ops::split_list(call.tensor(0), call.tensor(2), shape)};
  });
  table.add("TensorListScatter TensorListScatterV2", scatter_to_new);
  table.add("TensorListScatterIntoExistingList", [](const NodeCall& call) {
    return Operands{
        ops::scatter_items(call.list(0), call.tensor(2), ops::unstack_list(call.tensor(1)), true)};
  });
  table.add("TensorListSetItem", set_item);
  table.add("TensorListGetItem", [](const NodeCall& call) {
    return Operands{
        ops::get_item(ops::expect_items(call.list(0), item_shape(call, 2)), call.tensor(1))};
  });
  table.add("TensorListGather", [](const NodeCall& call) {
    const List list = ops::expect_items(call.list(0), item_shape(call, 2));
    return Operands{ops::stack_items(ops::gather_items(list, call.tensor(1)))};
  });
  table.add("TensorListPushBack", push_back);
  table.add("TensorListPopBack", pop_back);
  table.add("TensorListStack", stack);
  table.add("TensorListConcat", [](const NodeCall& call) {
    return concat(call.list(0), from_declared(call.attributes.shape("element_shape")));
  });
  table.add("TensorListConcatV2",
            [](const NodeCall& call) { return concat(call.list(0), item_shape(call, 1)); });
  table.add("TensorListResize", [](const NodeCall& call) {
    return Operands{ops::resize_list(call.list(0), length_operand(call, 1))};
  });
  table.add("TensorListLength", [](const NodeCall& call) { return length_of(call.list(0)); });
  table.add("TensorListElementShape", element_shape);
  add_array_nodes(table);
}

}  // namespace trueshape::tensorflow
