// A frozen TensorFlow graph under edit, from which any of the four graph formats is made.
#pragma once

#include <deque>
#include <set>

#include "core/base/function_ref.h"
#include "core/ir/program.h"
#include "core/ops/array/lookup.h"
#include "frontends/tensorflow/flat_graph.h"

namespace trueshape::converting {

using tensorflow::Attribute;
using tensorflow::Attributes;
using tensorflow::NodeDef;

// Tensors are "node" or "node:1", in functions too, and control edges come last.
using Nodes = std::vector<NodeDef>;

enum class Consumer : uint8_t { kTensorFlow, kTfjs };

// An input or an output of the model. Each has a node of its own: a Placeholder, an Identity.
struct Endpoint {
  std::string key;
  std::string node;
  DType dtype = DType::kUnknown;
  protobuf::DeclaredShape shape;
};

struct Function {
  struct Port {
    std::string tensor;
    int64_t type = 0;  // a DataType
  };

  std::string name;
  std::vector<Port> arguments;
  std::vector<Port> results;
  std::vector<std::string> effects;  // nodes that run though nothing reads them
  Nodes nodes;
  std::vector<protobuf::DeclaredShape> argument_shapes;  // one for each, or none
};

class GraphDraft {
 public:
  // Whether input and output nodes are named by their keys, or keep their names from the source.
  // TensorFlow.js accepts both, so a program that was written for the source may use node names.
  enum class Naming : uint8_t { kByKey, kAsInSource };

  // Reserves the names of the inputs and outputs of `program`, and adds its placeholders.
  GraphDraft(const Program& program, Consumer consumer, Naming naming = Naming::kByKey);

  // Reserves a valid name like `wanted` that no other node, argument or function has. Names must be
  // unique across functions, since TensorFlow.js keeps all their constants in one table.
  std::string claim(std::string_view wanted);

  // Each returns the new node's name.
  std::string add_constant(Nodes& body, std::string_view name, StoredTensor value);
  std::string add_table(Nodes& body, std::string_view name, const ops::LookupTable& table);
  void add_result(Function& function, const Function::Port& result);
  // Makes `tensor` the output at `index`.
  void set_output(size_t index, std::string tensor, std::vector<std::string> controls = {});

  // Visits the main graph and each function. `roots` are the nodes used from outside the body.
  void for_each_body(FunctionRef<void(Nodes& body, const std::set<std::string>& roots)> visit);
  // Drops the nodes and functions that no output needs, and puts each node after its inputs.
  void prune();

  Consumer consumer;
  Nodes nodes;
  std::deque<Function> functions;
  // Functions that unknown ops refer to, copied unchanged from the source.
  std::vector<tensorflow::FunctionDef> kept_functions;
  std::vector<Endpoint> inputs;
  std::vector<Endpoint> outputs;
  Nodes table_initializer_nodes;
  // The name of each op's output argument, as seen in the source's functions: "z" for Mul.
  std::map<std::string, std::string, std::less<>> output_arguments;
  int64_t producer = 1087;  // the GraphDef version of TensorFlow 2.9

 private:
  std::unordered_map<std::string, int> claims_;
};

inline bool is_control(std::string_view input) { return input.starts_with('^'); }
// The node's name in an input such as "node:1" or "^node".
std::string_view node_of(std::string_view input);
int port_of(std::string_view input);
std::string tensor_of(std::string_view node, int port);
std::span<const std::string> data_inputs(const NodeDef& node);

// These accept any DataType number, whereas Attribute's constructor accepts only a DType.
Attribute type_attribute(int64_t type);
Attribute types_attribute(std::span<const int64_t> types);
Attribute shapes_attribute(std::span<const protobuf::DeclaredShape> shapes);
Attribute function_attribute(const std::string& name);
NodeDef constant_node(std::string name, StoredTensor value);
// The shape's sizes, with -1 for each that is not constant.
Extents declared_sizes(const Shape& shape);
// The functions that the node's attributes name.
std::vector<std::string> functions_of(const NodeDef& node);
// The value of a text attribute.
std::string text_of(const NodeDef& node, std::string_view attribute, std::string_view fallback);

// Where each node is in its list.
using Positions = std::unordered_map<std::string, size_t>;
Positions positions_of(const Nodes& nodes);

// Makes each input that is a key of the map read the mapped tensor instead.
using Redirections = std::unordered_map<std::string, std::string>;
void redirect(Nodes& nodes, const Redirections& redirections);

}  // namespace trueshape::converting
