#include "core/ir/graph.h"

#include <algorithm>
#include <utility>

#include "core/base/memory_limit.h"
#include "core/ir/builtin_ops.h"
#include "core/ir/constants.h"
#include "core/ir/origin.h"

namespace trueshape {
namespace {

// TensorFlow's own limit is 254; nothing real comes near this one.
constexpr size_t kHighestRank = 32;

void validate(const Shape& shape) {
  if (shape.size() > kHighestRank) {
    fail(Code::kBadFile, "a tensor has {} axes, and the limit is {}", shape.size(), kHighestRank);
  }
  Dim count = 1;  // multiplying Dims checks for overflow
  for (const Dim& dim : shape) {
    if (dim.bounds().high < 0)
      fail(Code::kShapeMismatch, "the shape {} has a negative size", shape);
    if (dim.is_constant() && dim.value() != 0) count = count * dim;
  }
  // An empty tensor needs no memory, but ops still loop over its other axes and build tables for
  // them, so those sizes must be limited too.
  if (std::ranges::count(shape, Dim(0)) > 0 && !fits_in_memory(count.value())) {
    fail(Code::kBadFile, "the shape {} is empty, but its other sizes are past any memory", shape);
  }
}

// Whether a finding says that the model cannot be trusted, even in a branch that may never run.
bool concerns_the_file(Code code) {
  return code == Code::kUnsupportedOp || code == Code::kBadFile || code == Code::kWeightMissing ||
         code == Code::kWeightShape;
}

}  // namespace

Graph::Graph() : origins_(1) {}

Graph::~Graph() = default;

Graph::Cursor::Cursor(Graph& graph, Block& block, OriginId origin)
    : graph_(graph),
      outer_block_(std::exchange(graph.block_, &block)),
      outer_origin_(std::exchange(graph.origin_, origin)) {}

Graph::Cursor::~Cursor() {
  graph_.block_ = outer_block_;
  graph_.origin_ = outer_origin_;
}

Node& Graph::add(std::shared_ptr<const Op> op, Values inputs, std::vector<Block> blocks) {
  if (std::ranges::any_of(inputs, &Value::is_opaque)) throw TypeNotKnown();
  Node node{.graph = this,
            .op = std::move(op),
            .inputs = std::move(inputs),
            .blocks = std::move(blocks),
            .origin = origin_};
  node.follows_opaque =
      node.as<Opaque>() != nullptr ||
      std::ranges::any_of(node.inputs, [](Value input) { return input.node().follows_opaque; });
  for (Type& type : node.op->infer(*this, node.inputs)) {
    if (type.shape) {
      validate(*type.shape);
      for (Dim& dim : *type.shape) {
        if (dim.lineage.origin == 0) dim.lineage.origin = origin_;
      }
    }
    node.output_info.push_back({.type = std::move(type)});
  }
  node.first_value = std::exchange(value_count_, value_count_ + node.output_count());
  Node& added = nodes_.emplace_back(std::move(node));
  define_symbols(added);
  propagate_constants(added);
  define_symbols(added);
  block_->nodes.push_back(&added);
  return added;
}

void Graph::define_symbols(Node& node) {
  symbol_is_defined_.resize(symbols_.count());
  const auto define = [&](const Dim& dim, int output, bool is_element, int position) {
    const std::optional<SymbolId> symbol = dim.as_symbol();
    if (!symbol || symbol_is_defined_[*symbol]) return;
    symbol_is_defined_[*symbol] = true;
    node.definitions.push_back({*symbol, output, is_element, position});
  };
  for (int output = 0; output < node.output_count(); ++output) {
    const ValueInfo& fact = node.output_info[output];
    for (int axis = 0; fact.type.shape && axis < std::ssize(*fact.type.shape); ++axis) {
      define((*fact.type.shape)[axis], output, false, axis);
    }
    for (int i = 0; fact.elements && i < std::ssize(*fact.elements); ++i) {
      if (const auto& element = (*fact.elements)[i]) define(element->numerator, output, true, i);
    }
  }
}

Value Graph::parameter(Type type) {
  return block_->parameters.emplace_back(add(Parameter(std::move(type)), {}).output());
}

Value Graph::opaque(DType dtype) { return add(Opaque({dtype, std::nullopt}), {}).output(); }

Value Graph::opaque(OriginId failed) {
  const Cursor cursor(*this, *block_, failed);
  return opaque();
}

Block Graph::build_block(FunctionRef<Values()> build) {
  Block block;
  {
    const Cursor cursor(*this, block, origin_);
    block.results = build();
  }
  return block;
}

std::optional<Values> Graph::expand(Origin origin, FunctionRef<Values()> build) {
  origin.parent = origin_;
  Origin& entry = origins_.emplace_back(std::move(origin));
  const Cursor cursor(*this, *block_, origins_.size() - 1);
  try {
    return entry.outputs = build();
  } catch (const RefutedDemand& conflict) {
    record({conflict.finding(), origin_, conflict.refuted});
  } catch (const Error& error) {
    for (const Finding& finding : error.findings()) record({finding, origin_});
  } catch (const TypeNotKnown&) {
    return std::nullopt;  // a consequence of something that has been reported
  }
  return std::nullopt;
}

void Graph::record(Fault fault) {
  attribute(fault.finding, origins_[origin_]);
  if (block_ != &main_) {
    add(Fail(fault.finding), {});
    if (!concerns_the_file(fault.finding.code)) {
      // Only what is certain to fail is an error, and this block may never run.
      if (std::exchange(block_->always_fails, true)) return;
      fault.finding.severity = Severity::kWarning;
      fault.finding.message += ", if this branch or loop is ever run";
    }
  }
  faults_.push_back(std::move(fault));
}

void Graph::note(Finding finding) {
  attribute(finding, origins_[origin_]);
  faults_.push_back({std::move(finding), origin_});
}

void Graph::forget_since(Mark mark) {
  faults_.resize(mark.faults);
  // The origins are emptied rather than removed, since variables refer to them by id.
  for (size_t id = mark.origins; id < origins_.size(); ++id) origins_[id].outputs.clear();
}

void Graph::require(const Condition& condition, const char* message_format, Code code) {
  const std::optional<bool> verdict = decide(condition);
  if (verdict == true) return;
  const Require demand(condition, message_format, code);
  if (verdict == false)
    throw RefutedDemand(demand.make_finding(condition.left, condition.right), condition);
  add(demand, {});
}

Dim Graph::require_equal(const Dim& a, const Dim& b, const char* message_format) {
  require({a, Condition::Relation::kEqual, b}, message_format);
  return a.complexity() <= b.complexity() ? a : b;
}

void Graph::require_at_least(const Dim& a, const Dim& b, const char* message_format) {
  require({a, Condition::Relation::kAtLeast, b}, message_format);
}

Dim Graph::require_multiple(const Dim& a, const Dim& b, const char* message_format) {
  require({a, Condition::Relation::kMultiple, b}, message_format);
  return floor_div(a, b);
}

Dim Graph::fresh_size(Interval bounds) { return symbols_.create("n", bounds); }

VariableId Graph::add_variable(Variable variable) {
  const auto [found, is_new] = variable_ids_.try_emplace(variable.key, variables_.size());
  variable.origin = origin_;
  if (is_new) variables_.push_back(std::move(variable));
  return found->second;
}

}  // namespace trueshape
