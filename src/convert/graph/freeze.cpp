#include "convert/graph/freeze.h"

#include "convert/graph/run_conditions.h"
#include "core/base/elements.h"
#include "core/base/word_list.h"
#include "frontends/tensorflow/boundary.h"
#include "frontends/tensorflow/saved_state.h"

namespace trueshape::converting {
namespace {

using tensorflow::Edge;
using tensorflow::FlatGraph;
using tensorflow::Vertex;

constexpr std::string_view kVariables = "VarHandleOp VariableV2 Variable";
constexpr std::string_view kTables = "HashTable HashTableV2";
constexpr std::string_view kLoops = "While StatelessWhile";
constexpr std::string_view kBranches = "If StatelessIf Case StatelessCase";
constexpr std::string_view kReferenceOps =
    "RefIdentity RefEnter RefExit RefSwitch RefMerge RefNextIteration";
// These hand on their first input, which may be a variable.
constexpr std::string_view kCarriers = "Identity Enter Exit Switch Merge NextIteration";
// Stops a function that calls itself. No real model nests nearly this deep.
constexpr int kDeepestFunction = 100;

// For each operand, the dtype of the variable that it refers to, or nothing if it is no variable.
using FrozenTypes = std::vector<std::optional<DType>>;

// What all the bodies of one graph share.
struct Context {
  tensorflow::Library& library;
  tensorflow::SavedState& state;
  GraphDraft& draft;
  bool keeps_debug_ops;
  int depth = 0;
};

std::string freeze_function(Context& context, const std::string& name, const FrozenTypes& frozen);

void keep_function(Context& context, const std::string& name) {
  std::vector<tensorflow::FunctionDef>& kept = context.draft.kept_functions;
  if (std::ranges::count(kept, name, &tensorflow::FunctionDef::name) > 0) return;
  const tensorflow::FunctionDef& function = *context.library.function(name).function;
  kept.push_back(function);
  for (const NodeDef& node : function.nodes) {
    for (const std::string& inner : functions_of(node)) keep_function(context, inner);
  }
}

Attribute with_frozen_types(const Attribute& types, std::span<const std::optional<DType>> frozen) {
  std::vector<int64_t> numbers = types.message().message("list").integers("type");
  for (size_t i = 0; i < std::min(numbers.size(), frozen.size()); ++i) {
    if (frozen[i]) numbers[i] = protobuf::number_of(*frozen[i]);
  }
  return types_attribute(numbers);
}

// Copies the vertices of one flat graph, the main one or a function's, into a list of nodes.
class BodyFreezer {
 public:
  BodyFreezer(Context& context, const FlatGraph& graph, Nodes& nodes, FrozenTypes arguments = {})
      : context_(context),
        graph_(graph),
        nodes_(nodes),
        arguments_(std::move(arguments)),
        names_(graph.size()),
        awaited_(graph.size()),
        has_switch_(has_switch(graph)) {}

  // Sets the name of a vertex whose node is made elsewhere.
  void give(int vertex, std::string name) { names_[vertex] = std::move(name); }

  void copy_nodes() {
    std::vector<int> own;
    for (int vertex = 0; vertex < graph_.size(); ++vertex) {
      if (graph_[vertex].kind == Vertex::Kind::kNode && names_[vertex].empty())
        own.push_back(vertex);
    }
    // Where names clash, the outermost node keeps its own.
    std::ranges::stable_sort(own, {}, [&](int vertex) { return graph_[vertex].call; });
    for (const int vertex : own) {
      const NodeDef& node = *graph_[vertex].node;
      names_[vertex] =
          graph_[vertex].is(kTables)
              ? context_.draft.add_table(nodes_, node.name, *context_.state.table(node))
              : context_.draft.claim(node.name);
    }
    for (const int vertex : own) {
      if (!graph_[vertex].is(kTables)) copy(vertex);
    }
  }

  // The tensor's name after inlining. Adds the control edges of the calls it leaves to `controls`.
  std::string tensor_at(Edge edge, std::set<std::string>& controls) {
    for (; graph_[edge.vertex].kind == Vertex::Kind::kForward;
         edge = graph_[edge.vertex].inputs[0]) {
      controls.merge(std::set(awaited(edge.vertex)));
    }
    return tensor_of(names_[edge.vertex], edge.port);
  }

  // The control edges that replace a control edge from `vertex`. That is the vertex itself if it
  // may have effects, and otherwise its own control inputs.
  const std::set<std::string>& awaited(int vertex) {
    if (awaited_[vertex]) return *awaited_[vertex];
    std::set<std::string>& controls = awaited_[vertex].emplace();
    if (is_real_work(graph_[vertex])) {
      if (may_have_effects(graph_[vertex])) return controls = {'^' + names_[vertex]};
      // A control edge from this vertex may be all that keeps a node in its branch.
      if (has_switch_) controls = {'^' + names_[vertex]};
    }
    for (const int earlier : graph_[vertex].controls) controls.merge(std::set(awaited(earlier)));
    return controls;
  }

  // The dtype of the variable that `edge` is a handle to, if it is one.
  std::optional<DType> frozen_type(Edge edge) const {
    for (int steps = 0; steps < graph_.size(); ++steps) {
      edge = graph_.source_of(edge);
      const Vertex& vertex = graph_[edge.vertex];
      if (edge.vertex < std::ssize(arguments_)) return arguments_[edge.vertex];
      if (vertex.is(kVariables)) return context_.state.variable(*vertex.node).initial.dtype();
      const int input = vertex.is(kLoops) ? edge.port : 0;
      const bool hands_on = vertex.is(kLoops) || vertex.is(kCarriers);
      if (!hands_on || input >= std::ssize(vertex.inputs)) break;
      edge = vertex.inputs[input];
    }
    return std::nullopt;
  }

 private:
  static bool has_switch(const FlatGraph& graph) {
    for (int vertex = 0; vertex < graph.size(); ++vertex) {
      if (graph[vertex].is("Switch RefSwitch _SwitchN")) return true;
    }
    return false;
  }

  // Whether the vertex stays in the graph and does more than group its control inputs.
  bool is_real_work(const Vertex& vertex) const {
    return vertex.kind == Vertex::Kind::kNode && !vertex.is(kVariables) && !vertex.is(kTables) &&
           !vertex.is("NoOp Const PrintV2") && (context_.keeps_debug_ops || !vertex.is("Assert"));
  }

  bool may_have_effects(const Vertex& vertex) const {
    if (vertex.is("ReadVariableOp ResourceGather")) return false;
    return context_.keeps_debug_ops || vertex.node->op.starts_with("TensorArray");
  }

  void copy(int index) {
    const Vertex& vertex = graph_[index];
    NodeDef node{names_[index], vertex.node->op};
    // Attributes that start with `_` describe devices, shapes and gradients, and are now stale.
    for (const auto& [key, value] : vertex.node->attributes) {
      if (!key.starts_with('_')) node.attributes.emplace(key, value);
    }
    std::set<std::string> controls;
    FrozenTypes frozen;
    for (const Edge input : vertex.inputs) {
      node.inputs.push_back(tensor_at(input, controls));
      frozen.push_back(frozen_type(input));
    }
    for (const int earlier : vertex.controls) controls.merge(std::set(awaited(earlier)));

    if (vertex.is(kVariables)) {
      node = constant_node(node.name, context_.state.variable(*vertex.node).initial);
    } else if (vertex.is(kLoops) || vertex.is(kBranches)) {
      freeze_callees(node, std::move(frozen));
    } else {
      for (const std::string& function : functions_of(node)) keep_function(context_, function);
      if (is_among(node.op, kReferenceOps)) node.op.erase(0, 3);
      if (!frozen.empty() && frozen[0]) {
        read_constant(node, *frozen[0], graph_[vertex.inputs[0].vertex].is("Enter Switch"));
      }
      if (node.op == "IdentityN")
        node.attributes["T"] = with_frozen_types(node.attributes["T"], frozen);
    }
    if (node.op == "Print" || (node.op == "CheckNumerics" && !context_.keeps_debug_ops)) {
      node = {node.name, "Identity", node.inputs, {{"T", node.attributes["T"]}}};
    }
    node.inputs.insert(node.inputs.end(), controls.begin(), controls.end());
    nodes_.push_back(std::move(node));
  }

  // Turns an op that reads a variable into the same op on the variable's constant value.
  void read_constant(NodeDef& node, DType dtype, bool is_in_frame) {
    Attributes& attributes = node.attributes;
    if (is_among(node.op, "ResourceGather ResourceGatherNd")) {
      attributes["Tparams"] = dtype;
      attributes.erase("dtype");
      attributes.erase("validate_indices");
      node.op = node.op == "ResourceGather" ? "GatherV2" : "GatherNd";
    } else if (is_among(node.op, "ReadVariableOp VariableShape") || is_among(node.op, kCarriers)) {
      attributes["T"] = dtype;
      attributes.erase("dtype");
      if (node.op == "ReadVariableOp") node.op = "Identity";
      if (node.op == "VariableShape") node.op = "Shape";
    } else if (is_among(node.op, "VarIsInitializedOp IsVariableInitialized")) {
      node = constant_node(node.name, StoredTensor(make_scalar(DType::kBool, 1)));
    }
    if (node.op != "GatherV2" || node.inputs.size() != 2) return;
    const int64_t axis = node.find("batch_dims") ? node.find("batch_dims")->integer() : 0;
    const StoredTensor value(make_integers(DType::kInt32, {}, {axis}));
    node.inputs.push_back(context_.draft.add_constant(nodes_, node.name + "/axis", value));
    attributes["Taxis"] = DType::kInt32;
    // In a TensorFlow 1 loop, a constant needs a control edge from a node inside the loop.
    if (is_in_frame) nodes_.back().inputs = {fmt::format("^{}", node_of(node.inputs[1]))};
  }

  void freeze_callees(NodeDef& node, FrozenTypes frozen) {
    const bool is_loop = is_among(node.op, kLoops);
    if (!is_loop && !frozen.empty()) frozen.erase(frozen.begin());
    Attribute& types = node.attributes[is_loop ? "T" : "Tin"];
    types = with_frozen_types(types, frozen);
    node.attributes.erase("output_shapes");
    // Declare unknown shapes, or TensorFlow assumes that loop variables never change shape.
    if (is_loop)
      node.attributes["output_shapes"] =
          shapes_attribute(std::vector<protobuf::DeclaredShape>(frozen.size()));

    for (auto& [key, attribute] : node.attributes) {
      protobuf::Message value = attribute.message();
      if (value.has("func")) {
        attribute = function_attribute(freeze_function(context_, attribute.function(), frozen));
      } else if (key == "branches") {
        protobuf::Message list = value.blank("list");
        for (const std::string& name : attribute.functions()) {
          list.add("func", list.blank("func").add("name", freeze_function(context_, name, frozen)));
        }
        attribute = Attribute(value.clear("list").add("list", list));
      }
    }
  }

  Context& context_;
  const FlatGraph& graph_;
  Nodes& nodes_;
  FrozenTypes arguments_;
  std::vector<std::string> names_;
  std::vector<std::optional<std::set<std::string>>> awaited_;
  bool has_switch_;
};

std::string freeze_function(Context& context, const std::string& name, const FrozenTypes& frozen) {
  const tensorflow::Body& body = context.library.function(name);
  if (++context.depth > kDeepestFunction || std::ssize(frozen) != body.arity) {
    fail_with_cause(name, Code::kBadFile,
                    "the function `{}` recurs, or is given the wrong arguments", name);
  }
  FlatGraph graph(context.library, body);
  const std::vector<Edge> results = graph.need_results();
  const int effects = graph.need_effects();

  GraphDraft& draft = context.draft;
  Function& function = draft.functions.emplace_back(Function{draft.claim(name)});
  BodyFreezer freezer(context, graph, function.nodes, frozen);
  const auto type_at = [&](Edge edge, const protobuf::Message& declared) {
    const std::optional<DType> dtype = freezer.frozen_type(edge);
    return dtype ? protobuf::number_of(*dtype) : declared.integer("type");
  };
  const protobuf::Message& signature = body.function->signature;
  for (const protobuf::Message& argument : signature.messages("input_arg")) {
    const int vertex = static_cast<int>(function.arguments.size());
    function.arguments.push_back({draft.claim("argument"), type_at({vertex}, argument)});
    freezer.give(vertex, function.arguments.back().tensor);
  }
  freezer.copy_nodes();

  std::set<std::string> controls = freezer.awaited(effects);
  for (const protobuf::Message& result : signature.messages("output_arg")) {
    const Edge edge = results[function.results.size()];
    draft.add_result(function, {freezer.tensor_at(edge, controls), type_at(edge, result)});
  }
  for (const std::string& control : controls) function.effects.emplace_back(node_of(control));
  --context.depth;
  return function.name;
}

void learn_output_arguments(const tensorflow::FunctionDef& function, GraphDraft& draft) {
  const Positions positions = positions_of(function.nodes);
  const auto learn = [&](std::string_view tensor) {
    const size_t first = tensor.find(':');
    const size_t last = tensor.rfind(':');
    const auto source = positions.find(std::string(node_of(tensor)));
    if (first == last || source == positions.end()) return;
    draft.output_arguments.emplace(function.nodes[source->second].op,
                                   tensor.substr(first + 1, last - first - 1));
  };
  for (const NodeDef& node : function.nodes) std::ranges::for_each(node.inputs, learn);
  for (const auto& [result, tensor] : function.results) learn(tensor);
}

}  // namespace

GraphDraft freeze(const tensorflow::Document& document, const Program& program, Consumer consumer,
                  bool keeps_debug_ops) {
  const tensorflow::MetaGraphDef& meta_graph = select_meta_graph(document, program.options().tags);
  tensorflow::Library library(meta_graph.graph);
  tensorflow::SavedState state(document, meta_graph, library);
  const tensorflow::Boundary boundary(document, meta_graph, library, program.options());
  const FlatGraph& graph = boundary.graph();

  const bool is_from_tfjs = document.packaging == tensorflow::Packaging::kTfjs;
  GraphDraft draft(program, consumer,
                   is_from_tfjs && consumer == Consumer::kTfjs ? GraphDraft::Naming::kAsInSource
                                                               : GraphDraft::Naming::kByKey);
  if (!is_from_tfjs) draft.producer = meta_graph.graph.producer();
  for (const auto& function : meta_graph.graph.functions) learn_output_arguments(function, draft);

  Context context{library, state, draft, keeps_debug_ops};
  BodyFreezer freezer(context, graph, draft.nodes);
  for (size_t i = 0; i < draft.inputs.size(); ++i) {
    freezer.give(boundary.inputs()[i].vertex, draft.inputs[i].node);
  }
  for (const auto& [vertex, value] : boundary.constants()) {
    freezer.give(vertex, draft.add_constant(draft.nodes, graph[vertex].node->name, value));
  }
  for (const int vertex : boundary.tables()) {
    const NodeDef& node = *graph[vertex].node;
    freezer.give(vertex, draft.add_table(draft.nodes, node.name, *state.table(node)));
  }
  freezer.copy_nodes();

  for (size_t i = 0; i < draft.outputs.size(); ++i) {
    std::set<std::string> controls;
    std::string tensor = freezer.tensor_at(boundary.outputs()[i].edge, controls);
    draft.set_output(i, std::move(tensor), {controls.begin(), controls.end()});
  }
  draft.prune();
  if (!keeps_debug_ops) drop_redundant_control_edges(draft);
  return draft;
}

}  // namespace trueshape::converting
