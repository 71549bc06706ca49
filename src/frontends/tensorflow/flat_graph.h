// The part of a graph or function that some results need, with names resolved and calls inlined.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "frontends/tensorflow/document.h"

namespace trueshape::tensorflow {

// One output of a vertex.
struct Edge {
  int vertex = 0;
  int port = 0;

  auto operator<=>(const Edge&) const = default;
};

struct Vertex {
  enum class Kind : uint8_t {
    kNode,     // runs `node`
    kGiven,    // a function's argument or a cut: its value comes from outside
    kForward,  // passes on its inputs, if any; used for entering and leaving a call
  };

  // Whether the vertex runs one of `ops`, a space-separated list of names.
  bool is(std::string_view ops) const;
  // Appends the vertices of its control edges and inputs.
  void append_sources(std::vector<int>& sources) const;

  Kind kind = Kind::kNode;
  const NodeDef* node = nullptr;  // null for an argument
  int call = 0;                   // which inlined copy of its function it belongs to
  std::vector<Edge> inputs;
  std::vector<int> controls;  // vertices that must run first
};

// A list of nodes with their names indexed: the main graph, or a function's body.
struct Body {
  const std::vector<NodeDef>* nodes = nullptr;
  const FunctionDef* function = nullptr;
  int arity = 0;
  std::map<std::string, int, std::less<>> arguments;  // their positions
  std::vector<std::string> results;
  std::unordered_map<std::string_view, int> positions;
};

// The bodies of one GraphDef, each indexed when it is first wanted.
class Library {
 public:
  explicit Library(const GraphDef& graph);

  const GraphDef& graph() const { return graph_; }
  const Body& main() const { return main_; }
  // A missing function is a finding.
  const Body& function(std::string_view name);
  // The body that `node` calls, or null if the node is not a plain function call.
  const Body* callee_of(const NodeDef& node);

 private:
  const GraphDef& graph_;
  Body main_;
  std::unordered_map<std::string_view, Body> functions_;
};

// The ops that take a batch from an input pipeline. Pipelines are never run, so the inputs of these
// ops are ignored.
constexpr std::string_view kPipelineEnds =
    "IteratorGetNext IteratorGetNextSync QueueDequeue QueueDequeueV2 QueueDequeueMany "
    "QueueDequeueManyV2 QueueDequeueUpTo QueueDequeueUpToV2";

// The graph grows on demand and without recursion, so its cost is linear in the nodes that are
// needed.
class FlatGraph {
 public:
  // A tensor of the outermost body or of a call inside it, whether or not it has a vertex yet.
  struct Place {
    int call = 0;
    int node = 0;
    int port = 0;

    auto operator<=>(const Place&) const = default;
  };

  // The first vertices are the body's arguments.
  FlatGraph(Library& library, const Body& body);

  // Finds "node" or "node:1" in the outermost body.
  std::optional<Place> find(std::string_view tensor) const;
  // Finds a tensor in a function that the node at `caller` calls, at any depth. The tensor's name
  // may be prefixed with the names of the calls that lead to it, as in a frozen graph.
  std::optional<Place> find_within(Place caller, std::string_view tensor);
  const NodeDef& node_at(Place place) const;

  // Makes the tensor a kGiven vertex, so that its producers are not added for its sake. All cuts
  // must be made before any call of need().
  int cut(Place place);

  // Each of these adds the requested vertices and everything that they depend on.
  Edge need(Place place);
  int need_run(Place place);
  std::vector<Edge> need_results();
  int need_effects();

  int size() const { return static_cast<int>(vertices_.size()); }
  const Vertex& operator[](int vertex) const { return vertices_[vertex]; }
  // Follows `edge` back through identities and calls to the tensor that produces its value.
  Edge source_of(Edge edge) const;

 private:
  // One inlined copy of a body.
  struct Call {
    const Body* body = nullptr;
    Place caller;
    int depth = 0;
    std::vector<int> vertices;   // by node, or -1
    std::map<int, int> callees;  // by node
    std::map<int, int> results;  // vertices, by port
    int start = -1;              // the vertex that precedes all its nodes, or -1 until needed
    int done = -1;               // the vertex that follows all of its effects
  };

  struct Pending {
    enum class Role : uint8_t { kNode, kStart, kResult, kDone };

    Role role;
    int vertex;
    Place place;
  };

  int add_vertex(Vertex::Kind kind, const NodeDef* node);
  int add_pending(Pending::Role role, Place place);
  std::optional<int> callee_at(Place place);
  std::optional<Place> parse(int call, std::string_view tensor) const;
  Edge edge_named(int call, std::string_view tensor);
  Edge edge_at(Place place);
  Edge result_of(int call, int port);
  int run_at(Place place);
  int start_of(int call);
  int done_of(int call);
  std::vector<int> controls_of(Place place);
  std::vector<int> effects_of(int call);
  void connect(const Pending& pending);
  void connect_all();

  Library& library_;
  std::deque<Vertex> vertices_;
  std::deque<Call> calls_;
  std::map<Place, int> cuts_;
  std::vector<Pending> pending_;
};

}  // namespace trueshape::tensorflow
