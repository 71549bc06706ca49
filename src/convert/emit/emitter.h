// Writes core ops as TensorFlow ops. This turns Keras layers into a graph, and replaces an op that
// a consumer lacks with other ops.
#pragma once

#include <typeindex>

#include "convert/graph/draft.h"

namespace trueshape::converting {

// A tensor of the graph being written.
struct TensorRef {
  std::string tensor;
  DType dtype = DType::kUnknown;
  size_t depth = 0;               // how many loops it is nested in
  protobuf::DeclaredShape shape;  // if known

  // Another output of the same node.
  TensorRef output(int port, DType type) const {
    return {tensor_of(node_of(tensor), port), type, depth};
  }
};

using TensorRefs = std::vector<TensorRef>;

class Emitter {
 public:
  // `prefix` starts the names of the nodes that are not emitted for a core node.
  Emitter(GraphDraft& draft, Nodes& nodes, std::string prefix = {})
      : draft_(draft), scopes_{{&nodes}}, prefix_(std::move(prefix)) {}

  GraphDraft& draft() const { return draft_; }
  bool is_for_tfjs() const { return draft_.consumer == Consumer::kTfjs; }

  // Says which tensor of the current body holds `value`.
  void bind(Value value, const std::string& tensor);
  // Like bind, and also says that the symbol `size` can be read from that tensor's `axis`.
  void bind_size(const Dim& size, Value value, int axis, const std::string& tensor);
  // The parameters must be bound. Throws `unsupported-op` if TensorFlow has no ops for a node.
  void emit(const Block& block);
  // The tensor that holds `value`, which must be bound, already emitted or constant.
  TensorRef tensor_ref(Value value);

  // Adds an op whose attribute T, and by default its result, has the type of its first input.
  TensorRef add(std::string_view op, const TensorRefs& inputs, Attributes attributes = {},
                DType result = DType::kUnknown);
  // Adds an op without setting its attribute T.
  TensorRef add_untyped(std::string_view op, const TensorRefs& inputs, Attributes attributes,
                        DType result);
  TensorRef table(const ops::LookupTable& table);

  TensorRef constant(const Tensor& value);
  TensorRef number(DType dtype, double value);
  TensorRef integers(const std::vector<int64_t>& values);
  TensorRef cast(const TensorRef& x, DType to);
  // Emit sizes as an int32 scalar or vector, computed from the shapes of tensors where needed.
  TensorRef size(const Dim& dim);
  TensorRef sizes(const Shape& sizes);
  TensorRef reshape(const TensorRef& x, const Shape& from, const Shape& to);
  TensorRef reshape(Value x, const Shape& to);

  // Until end_body(), nodes go into `function`. Its first arguments stand for `variables`, and
  // begin_body() returns them. The rest are the outer tensors it reads, which end_body() returns.
  TensorRefs begin_body(Function& function, const TensorRefs& variables);
  TensorRefs end_body();
  // The tensor as the current body refers to it. An outer tensor is captured as an argument.
  TensorRef local(TensorRef tensor_ref);

 private:
  struct Scope {
    Nodes* nodes = nullptr;
    Function* function = nullptr;
    TensorRefs captured;
    std::map<std::string, TensorRef> arguments;  // by the captured tensor
    std::map<const void*, TensorRef> sizes;      // by expression or atom
  };

  // Where a symbol's value can be read.
  struct Source {
    Value value;
    SymbolDefinition definition;
  };

  void emit(Node& node);
  void bind(Value value, TensorRef tensor_ref);
  TensorRef add_constant(size_t depth, std::string_view name, StoredTensor value);
  TensorRef add_argument(size_t depth, DType dtype);
  TensorRef size_of_atom(const Atom& atom);
  TensorRef size_of_symbol(SymbolId symbol);

  GraphDraft& draft_;
  std::deque<Scope> scopes_;
  std::unordered_map<int, TensorRef> tensor_refs_;  // by the value's id
  std::map<SymbolId, Source> symbols_;
  std::string prefix_;  // the name of the current node's origin, and a slash
};

// Pads with zeros, unless a `filler` is given.
TensorRef padded(Emitter& out, const TensorRef& x, const Shape& before, const Shape& after,
                 const std::optional<TensorRef>& filler = {});
TensorRef gathered(Emitter& out, const TensorRef& table, const TensorRef& indices, int axis = 0,
                   int batch_rank = 0);

// TensorFlow's DataType number for `dtype`. A list is a variant.
int64_t type_number(DType dtype);

// Whether TensorFlow.js broadcasts the leading axes of these two in a matrix product.
bool tfjs_can_multiply(const Shape& a, const Shape& b);

// How each core op is written.
class Rules {
 public:
  using Rule = std::function<TensorRefs(Emitter&, Node&)>;

  // `Result` is a TensorRef, or TensorRefs for an op with several outputs.
  template <class T, class Result>
  void add(Result (*rule)(Emitter&, Node&, const T&)) {
    rules_[typeid(T)] = [rule](Emitter& out, Node& node) {
      return TensorRefs{rule(out, node, *node.as<T>())};
    };
  }

  // Null if there is none.
  const Rule* find(const Op& op) const;

 private:
  std::unordered_map<std::type_index, Rule> rules_;
};

// Each of these is defined in its own file in this folder.
void add_arithmetic_rules(Rules& rules);
void add_loop_rules(Rules& rules);
void add_movement_rules(Rules& rules);
void add_window_rules(Rules& rules);

[[noreturn]] void fail_to_emit(std::string_view what);

// Emits a whole program, which must have no faults.
GraphDraft emit_program(const Program& program, Consumer consumer);

}  // namespace trueshape::converting
