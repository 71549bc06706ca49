#include "convert/graph/tfjs_workarounds.h"

#include "convert/graph/package.h"
#include "core/base/word_list.h"

namespace trueshape::converting {
namespace {

// For each node that stores an item in a list, a tensor of zeros with the item's type and shape.
using BlankItems = std::unordered_map<std::string, StoredTensor>;

BlankItems blank_items_of(const GraphDraft& draft) {
  BlankItems blanks;
  const Program lowered = lower_draft(draft);
  for (const Origin& origin : lowered.graph().origins()) {
    if (!is_among(origin.op, "TensorListSetItem TensorListPushBack") || origin.inputs.empty())
      continue;
    const Type& item = origin.inputs.back().type();
    Extents extents;
    for (const Dim& size : item.shape.value_or(Shape()))
      extents.push_back(size.is_constant() ? size.value() : 1);
    blanks[origin.name] =
        StoredTensor(Tensor(item.dtype == DType::kUnknown ? DType::kFloat32 : item.dtype, extents));
  }
  return blanks;
}

// Adds a loop variable for each item that the body stores. Their initial values go to `added`.
void return_stored_items(GraphDraft& draft, NodeDef& loop, const BlankItems& blanks, Nodes& added) {
  const auto function = [&](std::string_view role) -> Function& {
    return *std::ranges::find(draft.functions, loop.find(role)->function(), &Function::name);
  };
  Function& body = function("body");
  std::vector<int64_t> types = loop.find("T")->message().message("list").integers("type");
  for (const NodeDef& store : Nodes(body.nodes)) {
    const auto blank = blanks.find(store.name);
    if (blank == blanks.end()) continue;
    const int64_t type = protobuf::number_of(blank->second.dtype());
    const std::string first = draft.add_constant(added, store.name + "/blank", blank->second);
    loop.inputs.insert(loop.inputs.begin() + std::ssize(types), first);
    types.push_back(type);
    for (Function* each : {&body, &function("cond")})
      each->arguments.push_back({draft.claim("argument"), type});
    // Identity must wait for the store: until then it would return a copy, not the item itself.
    draft.add_result(body, {data_inputs(store).back(), type});
    body.nodes.back().inputs.push_back('^' + store.name);
  }
  loop.attributes["T"] = types_attribute(types);
  loop.attributes.erase("output_shapes");
}

void shape_like_keys(GraphDraft& draft, NodeDef& lookup, Nodes& added) {
  NodeDef flat = lookup;
  flat.name = draft.claim(lookup.name + "/flat");
  NodeDef shape{draft.claim(lookup.name + "/Shape"),
                "Shape",
                {flat.inputs.at(1)},
                {{"T", flat.attributes["Tin"]}}};
  lookup = {lookup.name, "Reshape", {flat.name, shape.name}, {{"T", flat.attributes["Tout"]}}};
  added.insert(added.end(), {std::move(flat), std::move(shape)});
}

// On WebAssembly these ops assume four bytes for each element, and so overrun a tensor of bools.
bool overruns_bools(const NodeDef& node) {
  return is_among(node.op, "Reverse ReverseV2 StridedSlice") && node.find("T") != nullptr &&
         node.find("T")->dtype() == DType::kBool;
}

// Runs the op on floats, since StridedSlice on WebAssembly would read integers' bits as floats.
void move_as_floats(GraphDraft& draft, NodeDef& node, Nodes& added) {
  const auto cast = [](std::string name, std::string input, DType from, DType to) {
    return NodeDef{std::move(name), "Cast", {std::move(input)}, {{"SrcT", from}, {"DstT", to}}};
  };
  NodeDef widened =
      cast(draft.claim(node.name + "/Cast"), node.inputs.at(0), DType::kBool, DType::kFloat32);
  NodeDef moved = node;
  moved.name = draft.claim(node.name + "/floats");
  moved.inputs[0] = widened.name;
  moved.attributes["T"] = DType::kFloat32;
  node = cast(node.name, moved.name, DType::kFloat32, DType::kBool);
  added.insert(added.end(), {std::move(widened), std::move(moved)});
}

}  // namespace

void work_around_tfjs_bugs(GraphDraft& draft) {
  const BlankItems blanks = draft.functions.empty() ? BlankItems() : blank_items_of(draft);
  draft.for_each_body([&](Nodes& body, const std::set<std::string>&) {
    Nodes added;
    for (NodeDef& node : body) {
      if (is_among(node.op, "LookupTableFind LookupTableFindV2"))
        shape_like_keys(draft, node, added);
      if (overruns_bools(node)) move_as_floats(draft, node, added);
      if (node.op == "If") node.op = "StatelessIf";
      if (is_among(node.op, "While StatelessWhile"))
        return_stored_items(draft, node, blanks, added);
    }
    std::ranges::move(added, std::back_inserter(body));
  });
  draft.prune();
}

}  // namespace trueshape::converting
