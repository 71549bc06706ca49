#include "convert/emit/blocks.h"

#include "core/ops/control/control.h"

namespace trueshape::converting {
namespace {

// Emits a choice among the blocks from `first` on. TensorFlow.js has no Case, so each If picks
// between one block and all the later ones.
TensorRefs choose_block(Emitter& out, Node& node, const TensorRef& index, size_t first);

Body emit_side(Emitter& out, const TensorRef& index, std::string_view name,
               FunctionRef<TensorRefs()> emit) {
  Function& function = add_function(out.draft(), name);
  out.begin_body(function, {index});  // TensorFlow.js cannot call a function without arguments
  for (const TensorRef& result : emit())
    out.draft().add_result(function, {out.local(result).tensor, type_number(result.dtype)});
  return {function, out.end_body()};
}

TensorRefs emit_block(Emitter& out, const Block& block) {
  out.emit(block);
  TensorRefs results;
  for (const Value result : block.results) results.push_back(out.tensor_ref(result));
  return results;
}

TensorRefs choose_block(Emitter& out, Node& node, const TensorRef& index, size_t first) {
  if (first + 1 == node.blocks.size()) return emit_block(out, node.blocks[first]);
  const TensorRef is_chosen =
      out.add("Equal", {index, out.size(static_cast<int64_t>(first))}, {}, DType::kBool);
  const Body chosen =
      emit_side(out, index, "then_branch", [&] { return emit_block(out, node.blocks[first]); });
  const Body others = emit_side(out, index, "else_branch",
                                [&] { return choose_block(out, node, index, first + 1); });
  TensorRefs inputs = share_captured(out.draft(), chosen, others);
  inputs.insert(inputs.begin(), index);
  const Attribute input_types = types_of(inputs);
  inputs.insert(inputs.begin(), is_chosen);

  TensorRefs outputs;
  std::vector<protobuf::DeclaredShape> shapes;
  for (const Value output : node.outputs()) {
    outputs.push_back({.dtype = output.dtype()});
    shapes.push_back(declared_shape(output));
  }
  const TensorRef choice =
      out.add_untyped("If", inputs,
                      {{"Tcond", DType::kBool},
                       {"Tin", input_types},
                       {"Tout", types_of(outputs)},
                       {"output_shapes", shapes_attribute(shapes)},
                       {"then_branch", function_attribute(chosen.function.name)},
                       {"else_branch", function_attribute(others.function.name)}},
                      DType::kUnknown);
  for (int i = 0; i < std::ssize(outputs); ++i) outputs[i] = choice.output(i, outputs[i].dtype);
  return outputs;
}

TensorRefs emit_branch(Emitter& out, Node& node, const ops::Branch&) {
  return choose_block(out, node, out.cast(out.tensor_ref(node.inputs[0]), DType::kInt32), 0);
}

}  // namespace

Function& add_function(GraphDraft& draft, std::string_view name) {
  return draft.functions.emplace_back(Function{draft.claim(name)});
}

TensorRefs share_captured(GraphDraft& draft, const Body& first, const Body& second) {
  const auto add_unused = [&](Function& function, const TensorRefs& tensors, int64_t from_end) {
    for (const TensorRef& tensor : tensors) {
      function.arguments.insert(function.arguments.end() - from_end,
                                {draft.claim("argument"), type_number(tensor.dtype)});
    }
  };
  add_unused(first.function, second.captured, 0);
  add_unused(second.function, first.captured, std::ssize(second.captured));
  TensorRefs all = first.captured;
  all.insert(all.end(), second.captured.begin(), second.captured.end());
  return all;
}

Attribute types_of(const TensorRefs& tensors) {
  std::vector<int64_t> types;
  types.reserve(tensors.size());
  for (const TensorRef& tensor : tensors) types.push_back(type_number(tensor.dtype));
  return types_attribute(types);
}

protobuf::DeclaredShape declared_shape(Value value) {
  if (value.is_opaque()) fail_to_emit("a value of unknown rank");
  return declared_sizes(value.shape());
}

void add_branch_rules(Rules& rules) { rules.add(emit_branch); }

}  // namespace trueshape::converting
