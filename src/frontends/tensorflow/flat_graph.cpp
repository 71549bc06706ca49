#include "frontends/tensorflow/flat_graph.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "core/base/word_list.h"
#include "frontends/tensorflow/output_names.h"

namespace trueshape::tensorflow {
namespace {

// Without these limits, a few functions that each call the next twice would take exponential time
// to inline.
constexpr int kMostVertices = 2'000'000;
constexpr int kDeepestCall = 200;

std::vector<std::string> names_of(const std::vector<protobuf::Message>& arguments) {
  std::vector<std::string> names;
  names.reserve(arguments.size());
  for (const protobuf::Message& argument : arguments) names.emplace_back(argument.text("name"));
  return names;
}

void index_nodes(Body& body, const std::vector<NodeDef>& nodes) {
  body.nodes = &nodes;
  body.positions.reserve(nodes.size());
  for (const NodeDef& node : nodes) {
    if (!body.positions.emplace(node.name, body.positions.size()).second) {
      fail_with_cause(node.name, Code::kBadFile, "two nodes are called `{}`", node.name);
    }
  }
}

std::optional<int> parse_port(std::string_view digits) {
  uint16_t port = 0;
  const char* end = std::to_address(digits.end());
  const auto result = std::from_chars(std::to_address(digits.begin()), end, port);
  return result.ec == std::errc() && result.ptr == end ? std::optional<int>(port) : std::nullopt;
}

bool is_control(std::string_view input) { return input.starts_with('^'); }

// Print ops print nothing here, so inputs that only feed a message are ignored.
std::span<const std::string> used_inputs(const NodeDef& node) {
  const std::span inputs(node.inputs);
  if (node.op == "PrintV2" || is_among(node.op, kPipelineEnds)) return {};
  return node.op == "Print" && !inputs.empty() ? inputs.first(1) : inputs;
}

[[noreturn]] void fail_missing(std::string_view tensor) {
  fail_with_cause(tensor, Code::kBadFile, "the graph uses `{}`, but has no such node", tensor);
}

}  // namespace

bool Vertex::is(std::string_view ops) const {
  return kind == Kind::kNode && is_among(node->op, ops);
}

void Vertex::append_sources(std::vector<int>& sources) const {
  sources.insert(sources.end(), controls.begin(), controls.end());
  for (const Edge input : inputs) sources.push_back(input.vertex);
}

Library::Library(const GraphDef& graph) : graph_(graph) {
  index_nodes(main_, graph.nodes);
  for (const FunctionDef& function : graph.functions) {
    functions_[function.signature.text("name")].function = &function;
  }
}

const Body& Library::function(std::string_view name) {
  const auto found = functions_.find(name);
  if (found == functions_.end()) {
    fail(Code::kBadFile, "the graph calls the function `{}`, but does not hold it", name);
  }
  Body& body = found->second;
  if (!body.nodes) {
    for (std::string& argument : names_of(body.function->signature.messages("input_arg"))) {
      body.arguments.emplace(std::move(argument), body.arity++);
    }
    body.results = names_of(body.function->signature.messages("output_arg"));
    index_nodes(body, body.function->nodes);
  }
  return body;
}

const Body* Library::callee_of(const NodeDef& node) {
  if (node.op == "PartitionedCall" || node.op == "StatefulPartitionedCall") {
    const Attribute* name = node.find("f");
    return &function(name ? name->function() : "");
  }
  return functions_.contains(node.op) ? &function(node.op) : nullptr;
}

FlatGraph::FlatGraph(Library& library, const Body& body) : library_(library) {
  calls_.push_back({.body = &body, .vertices = std::vector(body.nodes->size(), -1)});
  for (int i = 0; i < body.arity; ++i) add_vertex(Vertex::Kind::kGiven, nullptr);
}

const NodeDef& FlatGraph::node_at(Place place) const {
  return (*calls_[place.call].body->nodes)[place.node];
}

std::optional<FlatGraph::Place> FlatGraph::parse(int call, std::string_view tensor) const {
  const size_t first_colon = tensor.find(':');
  const auto found = calls_[call].body->positions.find(tensor.substr(0, first_colon));
  if (found == calls_[call].body->positions.end()) return std::nullopt;
  Place place{call, found->second};
  if (first_colon == std::string_view::npos) return place;

  const size_t last_colon = tensor.rfind(':');
  const std::optional<int> index = parse_port(tensor.substr(last_colon + 1));
  std::optional<int64_t> first = 0;
  if (first_colon != last_colon) {
    const std::string_view argument = tensor.substr(first_colon + 1, last_colon - first_colon - 1);
    const NodeDef& node = node_at(place);
    const Body* callee = node.op.ends_with("PartitionedCall") ? nullptr : library_.callee_of(node);
    first = callee ? std::ranges::find(callee->results, argument) - callee->results.begin()
                   : first_output_of(node, argument);
  }
  if (!index || !first || *first < 0 || *first > kMostVertices) return std::nullopt;
  place.port = static_cast<int>(*first + *index);
  return place;
}

std::optional<FlatGraph::Place> FlatGraph::find(std::string_view tensor) const {
  return parse(0, tensor);
}

std::optional<FlatGraph::Place> FlatGraph::find_within(Place caller, std::string_view tensor) {
  std::deque<std::pair<Place, std::string_view>> queue{{caller, tensor}};
  std::set<std::pair<const Body*, size_t>> searched;
  for (; !queue.empty(); queue.pop_front()) {
    auto [place, name] = queue.front();
    const Body* body = library_.callee_of(node_at(place));
    if (!body) continue;
    if (const std::string prefix = node_at(place).name + "/"; name.starts_with(prefix)) {
      name.remove_prefix(prefix.size());
    }
    if (!searched.emplace(body, name.size()).second) continue;
    const int call = *callee_at(place);
    if (const std::optional<Place> found = parse(call, name)) return found;
    for (int node = 0; node < std::ssize(*body->nodes); ++node)
      queue.emplace_back(Place{call, node}, name);
  }
  return std::nullopt;
}

int FlatGraph::add_vertex(Vertex::Kind kind, const NodeDef* node) {
  if (size() == kMostVertices) {
    fail(Code::kBadFile, "with its calls inlined the graph has over {} nodes", kMostVertices);
  }
  vertices_.push_back({kind, node});
  return size() - 1;
}

int FlatGraph::add_pending(Pending::Role role, Place place) {
  const bool is_node = role == Pending::Role::kNode;
  const bool is_outermost_done = role == Pending::Role::kDone && place.call == 0;
  const NodeDef* node =
      is_outermost_done ? nullptr : &node_at(is_node ? place : calls_[place.call].caller);
  const int vertex = add_vertex(is_node ? Vertex::Kind::kNode : Vertex::Kind::kForward, node);
  vertices_.back().call = place.call;
  pending_.push_back({role, vertex, place});
  return vertex;
}

std::optional<int> FlatGraph::callee_at(Place place) {
  const Body* body = library_.callee_of(node_at(place));
  if (!body) return std::nullopt;
  Call& outer = calls_[place.call];
  const auto [found, is_new] = outer.callees.try_emplace(place.node, calls_.size());
  if (is_new) {
    if (outer.depth == kDeepestCall) {
      fail_with_cause(body->function->name(), Code::kBadFile,
                      "calls of the function `{}` are nested over {} deep", body->function->name(),
                      kDeepestCall);
    }
    calls_.push_back(
        {body, {place.call, place.node}, outer.depth + 1, std::vector(body->nodes->size(), -1)});
  }
  return found->second;
}

int FlatGraph::cut(Place place) {
  const auto [found, is_new] = cuts_.try_emplace(place, size());
  if (is_new) add_vertex(Vertex::Kind::kGiven, &node_at(place));
  return found->second;
}

// An argument of an inlined call resolves directly to the caller's tensor.
Edge FlatGraph::edge_named(int call, std::string_view tensor) {
  while (true) {
    const auto& arguments = calls_[call].body->arguments;
    const auto argument = arguments.find(tensor);
    if (argument == arguments.end()) break;
    const int position = argument->second;
    if (call == 0) return {position};
    const NodeDef& caller = node_at(calls_[call].caller);
    if (position >= std::ssize(caller.inputs) || is_control(caller.inputs[position])) {
      fail_with_cause(caller.name, Code::kBadFile, "`{}` gives its function too few arguments",
                      caller.name);
    }
    tensor = caller.inputs[position];
    call = calls_[call].caller.call;
  }
  const std::optional<Place> place = parse(call, tensor);
  if (!place) fail_missing(tensor);
  return edge_at(*place);
}

Edge FlatGraph::edge_at(Place place) {
  if (const auto found = cuts_.find(place); found != cuts_.end()) return {found->second};
  if (const std::optional<int> callee = callee_at(place)) {
    const auto [found, is_new] = calls_[*callee].results.try_emplace(place.port, size());
    if (is_new) add_pending(Pending::Role::kResult, {*callee, 0, place.port});
    return {found->second};
  }
  int& vertex = calls_[place.call].vertices[place.node];
  if (vertex < 0) vertex = add_pending(Pending::Role::kNode, place);
  return {vertex, place.port};
}

int FlatGraph::run_at(Place place) {
  const std::optional<int> callee = cuts_.contains(place) ? std::nullopt : callee_at(place);
  return callee ? done_of(*callee) : edge_at(place).vertex;
}

int FlatGraph::start_of(int call) {
  if (calls_[call].start < 0) calls_[call].start = add_pending(Pending::Role::kStart, {call});
  return calls_[call].start;
}

int FlatGraph::done_of(int call) {
  if (calls_[call].done < 0) calls_[call].done = add_pending(Pending::Role::kDone, {call});
  return calls_[call].done;
}

std::vector<int> FlatGraph::controls_of(Place place) {
  std::vector<int> controls;
  if (place.call != 0) controls.push_back(start_of(place.call));
  for (const std::string_view input : node_at(place).inputs) {
    if (!is_control(input)) continue;
    const std::optional<Place> before = parse(place.call, input.substr(1));
    controls.push_back(before ? run_at(*before) : edge_named(place.call, input.substr(1)).vertex);
  }
  return controls;
}

std::vector<int> FlatGraph::effects_of(int call) {
  const Body& body = *calls_[call].body;
  std::vector<int> effects;
  if (call != 0) effects.push_back(start_of(call));
  for (const auto& [key, name] : body.function->effects) {
    const std::optional<Place> place = parse(call, name);
    if (!place) fail_missing(name);
    effects.push_back(run_at(*place));
  }
  return effects;
}

void FlatGraph::connect(const Pending& pending) {
  const Place place = pending.place;
  const Call& call = calls_[place.call];
  Vertex& vertex = vertices_[pending.vertex];
  switch (pending.role) {
    case Pending::Role::kNode:
      for (const std::string& input : used_inputs(*vertex.node)) {
        if (!is_control(input)) vertex.inputs.push_back(edge_named(place.call, input));
      }
      vertex.controls = controls_of(place);
      break;
    case Pending::Role::kStart:
      vertex.controls = controls_of(call.caller);
      break;
    case Pending::Role::kResult:
      vertex.inputs = {result_of(place.call, place.port)};
      vertex.controls = {done_of(place.call)};
      break;
    case Pending::Role::kDone:
      vertex.controls = effects_of(place.call);
      break;
  }
}

Edge FlatGraph::result_of(int call, int port) {
  const Body& body = *calls_[call].body;
  const auto& results = body.function->results;
  const auto found =
      port < std::ssize(body.results) ? results.find(body.results[port]) : results.end();
  if (found == results.end()) {
    fail(Code::kBadFile, "the function `{}` has no result {}", body.function->name(), port);
  }
  return edge_named(call, found->second);
}

void FlatGraph::connect_all() {
  while (!pending_.empty()) {
    const Pending next = pending_.back();
    pending_.pop_back();
    connect(next);
  }
}

Edge FlatGraph::need(Place place) {
  const Edge edge = edge_at(place);
  connect_all();
  return edge;
}

int FlatGraph::need_run(Place place) {
  const int vertex = run_at(place);
  connect_all();
  return vertex;
}

std::vector<Edge> FlatGraph::need_results() {
  std::vector<Edge> results(calls_[0].body->results.size());
  for (int port = 0; port < std::ssize(results); ++port) results[port] = result_of(0, port);
  connect_all();
  return results;
}

int FlatGraph::need_effects() {
  const int vertex = done_of(0);
  connect_all();
  return vertex;
}

Edge FlatGraph::source_of(Edge edge) const {
  // The count of steps ends the walk in a graph that has a cycle.
  for (int steps = 0; steps < size(); ++steps) {
    const Vertex& vertex = vertices_[edge.vertex];
    const bool passes_on =
        vertex.kind == Vertex::Kind::kForward || vertex.is("Identity IdentityN RefIdentity");
    if (!passes_on || edge.port >= std::ssize(vertex.inputs)) break;
    edge = vertex.inputs[edge.port];
  }
  return edge;
}

}  // namespace trueshape::tensorflow
