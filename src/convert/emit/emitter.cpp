#include "convert/emit/emitter.h"

#include "convert/emit/blocks.h"
#include "core/base/elements.h"
#include "core/ir/builtin_ops.h"
#include "core/ir/origin.h"
#include "core/ir/rewrite.h"
#include "core/ops/array/movement.h"
#include "core/ops/control/assertion.h"
#include "core/ops/control/state.h"
#include "engine/passes/rewrites/rewrites.h"

namespace trueshape::converting {
namespace {

const Rules& all_rules() {
  static const Rules rules = [] {
    Rules all;
    for (const auto add : {add_arithmetic_rules, add_branch_rules, add_list_rules, add_loop_rules,
                           add_movement_rules, add_window_rules})
      add(all);
    return all;
  }();
  return rules;
}

// A weight keeps its name through a change of shape or type.
std::string name_of_constant(Value value) {
  const Node* node = &value.node();
  while (node->inputs.size() == 1) node = &node->inputs[0].node();
  if (const auto* read = node->as<ops::ReadVariable>()) return read->variable->key;
  return value.graph().origins()[value.node().origin].name + "/Const";
}

}  // namespace

void Emitter::bind(Value value, const std::string& tensor) {
  bind(value, TensorRef{tensor, value.dtype(), scopes_.size() - 1});
}

void Emitter::bind_size(const Dim& size, Value value, int axis, const std::string& tensor) {
  bind(value, tensor);
  const SymbolId symbol = *size.as_symbol();
  symbols_[symbol] = {value, {symbol, value.index(), false, axis}};
}

void Emitter::bind(Value value, TensorRef tensor_ref) {
  if (!value.is_opaque()) tensor_ref.shape = declared_sizes(value.shape());
  tensor_refs_[value.id()] = std::move(tensor_ref);
  for (const SymbolDefinition& definition : value.node().definitions) {
    if (definition.output == value.index()) symbols_[definition.symbol] = {value, definition};
  }
}

void Emitter::emit(const Block& block) {
  for (Node* node : block.nodes) {
    // Demands and assertions are skipped, since TensorFlow's ops check their operands themselves.
    if (node->as<Parameter>() || node->as<Require>() || node->as<ops::Assert>()) continue;
    // A constant is emitted later, when it is first read.
    if (node->output_count() > 0 && node->output().is_constant()) continue;
    const Origin& origin = node->graph->origins()[node->origin];
    prefix_ = origin.name + '/';
    try {
      emit(*node);
    } catch (Error& error) {
      if (error.finding().at.empty()) attribute(error.finding(), origin);
      throw;
    }
  }
}

void Emitter::emit(Node& node) {
  const Rules::Rule* rule = all_rules().find(*node.op);
  if (!rule) fail_to_emit(node.op->name());
  const TensorRefs outputs = (*rule)(*this, node);
  for (int i = 0; i < std::ssize(outputs); ++i) bind(node.output(i), outputs[i]);
}

TensorRef Emitter::tensor_ref(Value value) {
  const auto known = tensor_refs_.find(value.id());
  if (known != tensor_refs_.end()) return known->second;
  if (value.node().as<ops::Broadcast>()) {
    // Keep a constant Broadcast as an op, since folding it would store it at its full size.
    return add("BroadcastTo", {tensor_ref(value.node().inputs[0]), sizes(value.shape())});
  }
  if (product(value.shape()) == 1) return constant(value.constant());
  return tensor_refs_[value.id()] =
             add_constant(0, name_of_constant(value), StoredTensor(value.constant()));
}

TensorRef Emitter::add(std::string_view op, const TensorRefs& inputs, Attributes attributes,
                       DType result) {
  attributes.try_emplace("T", type_attribute(type_number(inputs.front().dtype)));
  return add_untyped(op, inputs, std::move(attributes),
                     result == DType::kUnknown ? inputs.front().dtype : result);
}

TensorRef Emitter::add_untyped(std::string_view op, const TensorRefs& inputs, Attributes attributes,
                               DType result) {
  NodeDef node{draft_.claim(prefix_ + std::string(op)), std::string(op), {}, std::move(attributes)};
  for (const TensorRef& input : inputs) node.inputs.push_back(local(input).tensor);
  return {scopes_.back().nodes->emplace_back(std::move(node)).name, result, scopes_.size() - 1};
}

TensorRef Emitter::table(const ops::LookupTable& table) {
  const std::string name = draft_.add_table(*scopes_.back().nodes, prefix_ + "table", table);
  return {name, DType::kUnknown, scopes_.size() - 1};
}

TensorRef Emitter::add_constant(size_t depth, std::string_view name, StoredTensor value) {
  const DType dtype = value.dtype();
  const Extents extents = value.extents();
  return {draft_.add_constant(*scopes_[depth].nodes, name, std::move(value)), dtype, depth,
          extents};
}

TensorRef Emitter::constant(const Tensor& value) {
  return add_constant(scopes_.size() - 1, prefix_ + "Const", StoredTensor(value));
}

TensorRef Emitter::number(DType dtype, double value) { return constant(make_scalar(dtype, value)); }

TensorRef Emitter::integers(const std::vector<int64_t>& values) {
  return constant(make_integers(DType::kInt32, {std::ssize(values)}, values));
}

TensorRef Emitter::cast(const TensorRef& x, DType to) {
  return x.dtype == to ? x : add_untyped("Cast", {x}, {{"SrcT", x.dtype}, {"DstT", to}}, to);
}

TensorRef Emitter::reshape(Value x, const Shape& to) {
  const std::optional<Extents> extents = static_extents(to);
  if (!x.is_constant() || !extents || x.shape() == to) return reshape(tensor_ref(x), x.shape(), to);
  return add_constant(0, name_of_constant(x), StoredTensor(x.constant().reshaped(*extents)));
}

TensorRef Emitter::add_argument(size_t depth, DType dtype) {
  Function& function = *scopes_[depth].function;
  function.arguments.push_back({draft_.claim("argument"), type_number(dtype)});
  return {function.arguments.back().tensor, dtype, depth};
}

TensorRefs Emitter::begin_body(Function& function, const TensorRefs& variables) {
  scopes_.push_back({&function.nodes, &function});
  TensorRefs arguments;
  for (const TensorRef& variable : variables)
    arguments.push_back(add_argument(scopes_.size() - 1, variable.dtype));
  return arguments;
}

TensorRefs Emitter::end_body() {
  TensorRefs captured = std::move(scopes_.back().captured);
  scopes_.pop_back();
  return captured;
}

TensorRef Emitter::local(TensorRef tensor_ref) {
  while (tensor_ref.depth + 1 < scopes_.size()) {
    Scope& inner = scopes_[tensor_ref.depth + 1];
    const auto [argument, is_new] = inner.arguments.try_emplace(tensor_ref.tensor);
    if (is_new) {
      inner.captured.push_back(tensor_ref);
      argument->second = add_argument(tensor_ref.depth + 1, tensor_ref.dtype);
      argument->second.shape = tensor_ref.shape;
    }
    tensor_ref = argument->second;
  }
  return tensor_ref;
}

int64_t type_number(DType dtype) {
  return dtype == DType::kList ? protobuf::kVariantType : protobuf::number_of(dtype);
}

const Rules::Rule* Rules::find(const Op& op) const {
  const auto found = rules_.find(typeid(op));
  return found == rules_.end() ? nullptr : &found->second;
}

void fail_to_emit(std::string_view what) {
  fail(Code::kUnsupportedOp, "Trueshape cannot write {} in TensorFlow's ops", what);
}

GraphDraft emit_program(const Program& program, Consumer consumer) {
  Graph& graph = program.graph();
  remove_dead_nodes(graph);
  if (rewrite(graph, [](Node& node) { return passes::sink_transpose(node); }))
    remove_dead_nodes(graph);

  GraphDraft draft(program, consumer);
  Emitter emitter(draft, draft.nodes);
  for (size_t i = 0; i < draft.inputs.size(); ++i)
    emitter.bind(program.inputs()[i].value, draft.inputs[i].node);
  emitter.emit(graph.main());
  for (size_t i = 0; i < draft.outputs.size(); ++i) {
    draft.set_output(i, emitter.tensor_ref(graph.main().results[i]).tensor);
  }
  draft.prune();
  return draft;
}

}  // namespace trueshape::converting
