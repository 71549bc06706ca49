// The lists that a loop over a TensorArray, or a map_fn, fills and reads.
#include "convert/emit/blocks.h"
#include "core/ir/rewrite.h"
#include "core/ops/control/control.h"
#include "core/ops/control/list_ops.h"

namespace trueshape::converting {
namespace {

// The values that are the same list as `list`, one node later.
Values successors_in(Node& node, Value list) {
  Values found;
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    if (node.inputs[i] != list) continue;
    if (node.as<ops::While>()) {
      found.insert(found.end(), {node.blocks[0].parameters[i], node.output(i)});
    } else if (node.output_count() == 1 && node.output().dtype() == DType::kList) {
      found.push_back(node.output());
    }
  }
  for (const Block& block : node.blocks) {
    for (int i = 0; i < std::ssize(block.results); ++i) {
      if (block.results[i] == list) found.push_back(node.output(i));
    }
  }
  return found;
}

// A core list has no type for its items, so this finds a node that writes or reads one.
DType item_dtype_of(Value list) {
  Values aliases = {list};
  std::optional<DType> dtype;
  for (size_t next = 0; next < aliases.size() && !dtype; ++next) {
    const Value alias = aliases[next];
    for_each_node(list.graph().main(), [&](Node& node) {
      if (!node.inputs.empty() && node.inputs[0] == alias) {
        if (node.as<ops::SetItems>()) dtype = node.inputs[2].dtype();
        if (node.as<ops::GetItem>() || node.as<ops::StackItems>()) dtype = node.output().dtype();
      }
      for (const Value later : successors_in(node, alias)) {
        if (std::ranges::count(aliases, later) == 0) aliases.push_back(later);
      }
    });
  }
  return dtype.value_or(DType::kFloat32);
}

TensorRef int32_of(Emitter& out, Value x) { return out.cast(out.tensor_ref(x), DType::kInt32); }

// Both frameworks need an item's sizes to give zeros for one that was never set.
TensorRef item_sizes(Emitter& out, const ops::ReadItems& op) {
  Shape sizes;
  for (const std::optional<Dim>& size : op.item) sizes.push_back(size.value_or(Dim(-1)));
  return out.sizes(sizes);
}

TensorRef resize_list(Emitter& out, Node& node, const ops::ResizeList&) {
  const TensorRef length = int32_of(out, node.inputs[0]);
  if (node.inputs.size() > 1) {
    return out.add_untyped("TensorListResize", {out.tensor_ref(node.inputs[1]), length}, {},
                           DType::kList);
  }
  return out.add_untyped(
      "TensorListReserve", {out.size(-1), length},
      {{"element_dtype", item_dtype_of(node.output())}, {"shape_type", DType::kInt32}},
      DType::kList);
}

TensorRef split_to_list(Emitter& out, Node& node, const ops::SplitToList& op) {
  if (node.inputs.size() > 1) fail_to_emit(op.name());
  const Value x = node.inputs[0];
  const Extents item = declared_sizes({x.shape().begin() + 1, x.shape().end()});
  return out.add_untyped("TensorListFromTensor", {out.tensor_ref(x), out.integers(item)},
                         {{"element_dtype", x.dtype()}, {"shape_type", DType::kInt32}},
                         DType::kList);
}

TensorRef set_items(Emitter& out, Node& node, const ops::SetItems& op) {
  const TensorRef item = out.tensor_ref(node.inputs[2]);
  if (item.dtype == DType::kList) fail_to_emit("a scatter into a list");
  Attributes attributes = {{"element_dtype", item.dtype}};
  if (op.grows) attributes.emplace("resize_if_index_out_of_bounds", true);
  return out.add_untyped("TensorListSetItem",
                         {out.tensor_ref(node.inputs[0]), int32_of(out, node.inputs[1]), item},
                         std::move(attributes), DType::kList);
}

TensorRef get_item(Emitter& out, Node& node, const ops::GetItem& op) {
  return out.add_untyped(
      "TensorListGetItem",
      {out.tensor_ref(node.inputs[0]), int32_of(out, node.inputs[1]), item_sizes(out, op)},
      {{"element_dtype", op.dtype}}, op.dtype);
}

TensorRef stack_items(Emitter& out, Node& node, const ops::StackItems& op) {
  return out.add_untyped("TensorListStack", {out.tensor_ref(node.inputs[0]), item_sizes(out, op)},
                         {{"element_dtype", op.dtype}, {"num_elements", -1}}, op.dtype);
}

TensorRef list_length(Emitter& out, Node& node, const ops::ListLength&) {
  return out.add_untyped("TensorListLength", {out.tensor_ref(node.inputs[0])}, {}, DType::kInt32);
}

}  // namespace

void add_list_rules(Rules& rules) {
  rules.add(get_item);
  rules.add(list_length);
  rules.add(resize_list);
  rules.add(set_items);
  rules.add(split_to_list);
  rules.add(stack_items);
}

}  // namespace trueshape::converting
