#include "convert/graph/draft.h"

#include <algorithm>
#include <charconv>

namespace trueshape::converting {
namespace {

protobuf::Message blank_value() { return protobuf::Message(tensorflow::schema()["AttrValue"]); }

Endpoint endpoint_for(const Port& port, const Program& program, GraphDraft::Naming naming,
                      GraphDraft& draft) {
  const std::string bare =
      port.name.substr(0, port.name.size() - (port.name.ends_with(":0") ? 2 : 0));
  // A signature's key is kept as it is, but `--output y:0` is just another way to write `y`.
  const bool is_chosen = std::ranges::count(program.options().outputs, port.name) > 0;
  const bool keeps_node =
      naming == GraphDraft::Naming::kAsInSource && port_of(port.aliases.at(0)) == 0;
  Endpoint endpoint{is_chosen ? bare : port.name,
                    draft.claim(keeps_node ? node_of(port.aliases[0]) : std::string_view(bare)),
                    port.value.type().dtype};
  if (!port.value.is_opaque()) endpoint.shape = declared_sizes(port.value.shape());
  return endpoint;
}

// The nodes that `roots` need, in topological order apart from the back edges of loops.
Nodes needed_in_order(Nodes nodes, const std::vector<std::string>& roots) {
  const Positions positions = positions_of(nodes);
  std::vector<bool> is_seen(nodes.size());
  std::deque<std::string> waiting(roots.begin(), roots.end());
  std::vector<std::pair<size_t, size_t>> stack;  // a node, and how many of its inputs are done
  const auto visit = [&](std::string_view input) {
    const auto found = positions.find(std::string(node_of(input)));
    if (found == positions.end() || is_seen[found->second]) return;
    const NodeDef& node = nodes[found->second];
    if (node.op == "NextIteration" && !stack.empty()) {
      waiting.push_back(node.name);
      return;
    }
    is_seen[found->second] = true;
    stack.emplace_back(found->second, 0);
  };
  Nodes sorted;
  for (; !waiting.empty(); waiting.pop_front()) {
    for (visit(waiting.front()); !stack.empty();) {
      auto& [position, done] = stack.back();
      if (done < nodes[position].inputs.size()) {
        visit(nodes[position].inputs[done++]);
        continue;
      }
      sorted.push_back(std::move(nodes[position]));
      stack.pop_back();
    }
  }
  return sorted;
}

std::vector<std::string> roots_of(const GraphDraft& draft) {
  std::vector<std::string> roots;
  for (const auto* endpoints : {&draft.inputs, &draft.outputs}) {
    for (const Endpoint& endpoint : *endpoints) roots.push_back(endpoint.node);
  }
  return roots;
}

std::vector<std::string> roots_of(const Function& function) {
  std::vector<std::string> roots = function.effects;
  for (const Function::Port& result : function.results) roots.emplace_back(node_of(result.tensor));
  return roots;
}

}  // namespace

GraphDraft::GraphDraft(const Program& program, Consumer consumer, Naming naming)
    : consumer(consumer) {
  for (const Input& input : program.inputs()) {
    const Endpoint& added = inputs.emplace_back(endpoint_for(input, program, naming, *this));
    const Attributes type = {{"dtype", added.dtype}, {"shape", Attribute::of_shape(added.shape)}};
    nodes.push_back({added.node, "Placeholder", {}, type});
  }
  for (const Port& output : program.outputs())
    outputs.push_back(endpoint_for(output, program, naming, *this));
}

std::string GraphDraft::claim(std::string_view wanted) {
  std::string stem(wanted.substr(std::min(wanted.find_first_not_of('_'), wanted.size())));
  for (char& letter : stem) {
    const bool is_valid = std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                          std::string_view("./-").find(letter) != std::string_view::npos;
    if (!is_valid) letter = '_';
  }
  if (stem.empty() || std::isalnum(static_cast<unsigned char>(stem[0])) == 0) stem.insert(0, "x");
  std::string name = stem;
  while (!claims_.try_emplace(name).second) name = fmt::format("{}_{}", stem, ++claims_[stem]);
  return name;
}

std::string GraphDraft::add_constant(Nodes& body, std::string_view name, StoredTensor value) {
  return body.emplace_back(constant_node(claim(name), std::move(value))).name;
}

std::string GraphDraft::add_table(Nodes& body, std::string_view name,
                                  const ops::LookupTable& table) {
  const DType keys = table.keys().dtype();
  const DType values = table.values().dtype();
  NodeDef handle{claim(name), "HashTableV2", {}, {{"key_dtype", keys}, {"value_dtype", values}}};
  handle.attributes["shared_name"] = handle.name;
  NodeDef filler{claim(handle.name + "/fill"), "LookupTableImportV2", {handle.name}};
  filler.attributes = {{"Tin", keys}, {"Tout", values}};
  for (const auto& [part, tensor] :
       {std::pair("/keys", table.keys()), {"/values", table.values()}}) {
    const StoredTensor column(tensor.reshaped({tensor.size()}));
    filler.inputs.push_back(add_constant(table_initializer_nodes, handle.name + part, column));
  }
  table_initializer_nodes.insert(table_initializer_nodes.end(), {handle, filler});
  return body.emplace_back(std::move(handle)).name;
}

void GraphDraft::add_result(Function& function, const Function::Port& result) {
  const std::string name = claim(function.name + "/Identity");
  function.nodes.push_back(
      {name, "Identity", {result.tensor}, {{"T", type_attribute(result.type)}}});
  function.results.push_back({name, result.type});
}

void GraphDraft::set_output(size_t index, std::string tensor, std::vector<std::string> controls) {
  const Endpoint& output = outputs[index];
  controls.insert(controls.begin(), std::move(tensor));
  nodes.push_back({output.node, "Identity", std::move(controls), {{"T", output.dtype}}});
}

void GraphDraft::for_each_body(FunctionRef<void(Nodes&, const std::set<std::string>&)> visit) {
  const auto visit_with = [&](Nodes& body, const std::vector<std::string>& roots) {
    visit(body, {roots.begin(), roots.end()});
  };
  visit_with(nodes, roots_of(*this));
  for (Function& function : functions) visit_with(function.nodes, roots_of(function));
}

void GraphDraft::prune() {
  std::set<std::string> called;
  const auto prune_body = [&](Nodes& body, const std::vector<std::string>& roots) {
    body = needed_in_order(std::move(body), roots);
    for (const NodeDef& node : body) {
      for (std::string& name : functions_of(node)) called.insert(std::move(name));
    }
  };
  prune_body(nodes, roots_of(*this));
  // One pass is enough, since a function comes before the functions that it calls.
  for (Function& function : functions) {
    if (called.contains(function.name)) prune_body(function.nodes, roots_of(function));
  }
  std::erase_if(functions, [&](const Function& each) { return !called.contains(each.name); });
}

std::string_view node_of(std::string_view input) {
  if (is_control(input)) input.remove_prefix(1);
  return input.substr(0, input.find(':'));
}

int port_of(std::string_view input) {
  int port = 0;
  if (const size_t colon = input.rfind(':'); colon != std::string_view::npos) {
    std::from_chars(input.data() + colon + 1, input.data() + input.size(), port);
  }
  return port;
}

std::string tensor_of(std::string_view node, int port) {
  return port == 0 ? std::string(node) : fmt::format("{}:{}", node, port);
}

std::span<const std::string> data_inputs(const NodeDef& node) {
  return {node.inputs.begin(), std::ranges::find_if(node.inputs, is_control)};
}

Attribute type_attribute(int64_t type) {
  return Attribute(blank_value().add_integer("type", type));
}

Attribute types_attribute(std::span<const int64_t> types) {
  protobuf::Message list = blank_value().blank("list");
  for (const int64_t type : types) list.add_integer("type", type);
  return Attribute(blank_value().add("list", list));
}

Attribute shapes_attribute(std::span<const protobuf::DeclaredShape> shapes) {
  protobuf::Message list = blank_value().blank("list");
  for (const protobuf::DeclaredShape& shape : shapes)
    list.add("shape", protobuf::write_shape(shape));
  return Attribute(blank_value().add("list", list));
}

Attribute function_attribute(const std::string& name) {
  return Attribute(blank_value().add("func", blank_value().blank("func").add("name", name)));
}

NodeDef constant_node(std::string name, StoredTensor value) {
  const DType dtype = value.dtype();
  return {std::move(name), "Const", {}, {{"dtype", dtype}, {"value", std::move(value)}}};
}

Extents declared_sizes(const Shape& shape) {
  Extents sizes;
  for (const Dim& size : shape) sizes.push_back(size.is_constant() ? size.value() : -1);
  return sizes;
}

std::vector<std::string> functions_of(const NodeDef& node) {
  std::vector<std::string> names;
  if (node.op == "Const") return names;  // inspecting its attributes would load its value
  for (const auto& [key, attribute] : node.attributes) {
    if (attribute.message().has("func")) names.push_back(attribute.function());
    std::ranges::move(attribute.functions(), std::back_inserter(names));
  }
  return names;
}

std::string text_of(const NodeDef& node, std::string_view attribute, std::string_view fallback) {
  const Attribute* found = node.find(attribute);
  return found ? found->text() : std::string(fallback);
}

Positions positions_of(const Nodes& nodes) {
  Positions positions;
  for (size_t i = 0; i < nodes.size(); ++i) positions.emplace(nodes[i].name, i);
  return positions;
}

void redirect(Nodes& nodes, const Redirections& redirections) {
  for (NodeDef& node : nodes) {
    for (std::string& input : node.inputs) {
      const bool waits = is_control(input);
      std::string tensor = waits ? input.substr(1) : input;
      for (auto next = redirections.find(tensor); next != redirections.end();
           next = redirections.find(tensor)) {
        tensor = next->second;
      }
      input = waits ? fmt::format("^{}", node_of(tensor)) : tensor;
    }
  }
}

}  // namespace trueshape::converting
