#include "fix/scope.h"

#include "convert/graph/draft.h"
#include "frontends/tensorflow/boundary.h"

namespace trueshape::fixing {
namespace {

// The nodes of `graph`, and of the bodies of its loops.
std::unordered_set<const NodeDef*> nodes_within(const tensorflow::FlatGraph& graph,
                                                tensorflow::Library& library) {
  std::unordered_set<const NodeDef*> nodes;
  std::vector<const NodeDef*> loops;
  const auto add_all = [&](const tensorflow::FlatGraph& part) {
    for (int vertex = 0; vertex < part.size(); ++vertex) {
      const bool is_new = nodes.insert(part[vertex].node).second;
      if (is_new && part[vertex].is("While StatelessWhile")) loops.push_back(part[vertex].node);
    }
  };
  add_all(graph);
  while (!loops.empty()) {
    const tensorflow::Attribute* name = loops.back()->find("body");
    loops.pop_back();
    if (!name) continue;
    tensorflow::FlatGraph body(library, library.function(name->function()));
    body.need_results();
    body.need_effects();
    add_all(body);
  }
  return nodes;
}

}  // namespace

NodeDef* Scope::find(std::string_view tensor) const {
  const auto found = std::ranges::find(*nodes, converting::node_of(tensor), &NodeDef::name);
  return found == nodes->end() ? nullptr : &*found;
}

std::string Scope::output(std::string_view node, std::string_view argument, int port) const {
  return function ? fmt::format("{}:{}:0", node, argument) : converting::tensor_of(node, port);
}

std::string Scope::add(NodeDef node, std::string_view argument) const {
  return output(nodes->emplace_back(std::move(node)).name, argument);
}

void Scope::make_identity(const std::string& name, std::string tensor) const {
  NodeDef& node = *find(name);
  node.op = "Identity";
  node.inputs = {std::move(tensor)};
  std::erase_if(node.attributes, [](const auto& attribute) { return attribute.first != "T"; });
  if (!function) return;
  const auto respell = [&](std::string& read) {
    if (read.starts_with(name + ':')) read = output(name);
  };
  for (NodeDef& reader : *nodes) std::ranges::for_each(reader.inputs, respell);
  for (auto& [argument, result] : function->results) respell(result);
}

tensorflow::MetaGraphDef& chosen_graph(ModelFile& model, const Options& options) {
  auto& document = *model.as<tensorflow::Document>();
  return document
      .meta_graphs[&select_meta_graph(document, options.tags) - document.meta_graphs.data()];
}

std::vector<Scope> needed_scopes(ModelFile& model, const Options& options) {
  tensorflow::MetaGraphDef& chosen = chosen_graph(model, options);
  tensorflow::Library library(chosen.graph);
  const LowerOptions part{
      .outputs = options.outputs, .signature = options.signature, .tags = options.tags};
  const tensorflow::Boundary boundary(*model.as<tensorflow::Document>(), chosen, library, part);
  const std::unordered_set<const NodeDef*> needed = nodes_within(boundary.graph(), library);

  std::vector<Scope> scopes = {{&chosen.graph.nodes}};
  for (tensorflow::FunctionDef& function : chosen.graph.functions)
    scopes.push_back({&function.nodes, &function});
  for (Scope& scope : scopes) {
    for (const NodeDef& node : *scope.nodes) {
      if (needed.contains(&node)) scope.needed.push_back(node.name);
    }
  }
  std::erase_if(scopes, [](const Scope& scope) { return scope.function && scope.needed.empty(); });
  return scopes;
}

}  // namespace trueshape::fixing
