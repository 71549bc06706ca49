#include "convert/batch/trial.h"

#include "convert/batch/batch_change.h"
#include "convert/graph/package.h"
#include "convert/graph/run_conditions.h"
#include "core/base/word_list.h"
#include "core/ir/rewrite.h"
#include "frontends/tensorflow/lower.h"

namespace trueshape::converting {
namespace {

// Each suspect costs a lowering, and the constant at fault is nearly always among the first few.
constexpr size_t kMostSuspects = 48;

// At a batch size of 1, any kernel would look like a per-sample constant, so these ops are skipped.
constexpr std::string_view kOpsWithKernels =
    "BiasAdd Conv2D Conv3D DepthwiseConv2dNative MatMul _FusedConv2D _FusedMatMul";

}  // namespace

RebatchTrial::RebatchTrial(GraphDraft draft, std::vector<InputAxis> axes, int64_t old_size)
    : draft_(std::move(draft)),
      axes_(std::move(axes)),
      lowered_(lower_at(kBatchSymbol)),
      batch_(lowered_, axes_, old_size) {
  index();
  find_stuck();
}

Program RebatchTrial::lower_at(const ReportedDim& batch) const {
  LowerOptions options;
  for (const Endpoint& output : draft_.outputs) options.outputs.push_back(output.node);
  for (const Endpoint& input : draft_.inputs) options.feeds.push_back({input.node});
  for (const auto& [input, axis] : axes_) {
    Feed& feed = options.feeds[input];
    feed.shape.emplace();
    for (const int64_t size : *draft_.inputs[input].shape) {
      feed.shape->push_back(size >= 0 ? ReportedDim(size)
                                      : fmt::format("{}[{}]", feed.name, feed.shape->size()));
    }
    (*feed.shape)[axis] = batch;
  }
  return tensorflow::lower(package(draft_, tensorflow::Packaging::kFrozenGraph), options);
}

void RebatchTrial::index() {
  for (const NodeDef& node : draft_.nodes) sites_[node.name] = {&node};
  for (const Function& function : draft_.functions) {
    for (const NodeDef& node : function.nodes) sites_[node.name] = {&node, &function};
  }
  for (const auto& [name, site] : sites_) {
    for (const std::string& callee : functions_of(*site.node)) {
      const auto function = std::ranges::find(draft_.functions, callee, &Function::name);
      if (function == draft_.functions.end()) continue;
      for (const Function::Port& argument : function->arguments) callers_[argument.tensor] = name;
    }
  }
  const std::deque<Origin>& origins = lowered_.graph().origins();
  for (OriginId id = 0; id < origins.size(); ++id) origins_[origins[id].name] = id;
}

void RebatchTrial::find_stuck() {
  const Graph& graph = lowered_.graph();
  std::map<OriginId, size_t> demands;
  for_each_node(graph.main(), [&](const Node& node) {
    // Count a Concat's stuck operands separately, since its demands do not show how many there are.
    const int64_t parts = batch_.count_parts_behind(node);
    if (parts > 0 || batch_.is_limited_by(node) || batch_.is_cut_short_by(node))
      demands[node.origin] += 1 + (2 * parts);
  });
  for (OriginId id = 0; id < graph.origins().size(); ++id) {
    const Origin& origin = graph.origins()[id];
    const size_t count = demands.contains(id) ? demands[id] : 0;
    // A Reshape to [old size, -1] takes any batch, but mixes its samples up.
    const std::optional<ReshapeEdit> reshape_edit = ReshapeEdit::find(origin, batch_, count > 0);
    const std::optional<SuspectConstant> divisor = find_divisor(origin);
    if (divisor) divisors_.insert_or_assign(origin.name, *divisor);
    if (reshape_edit) reshape_edits_.insert_or_assign(origin.name, *reshape_edit);
    stuck_.insert(stuck_.end(), count + (reshape_edit || divisor ? 1 : 0), origin.name);
  }
  if (!stuck_.empty()) return;
  // Assertions, and sizes that change in a loop, fail only at a concrete batch size, so try one.
  const Program concrete = lower_at((2 * batch_.old_size()) + 1);
  for (const Fault& fault : concrete.graph().faults()) {
    const auto is_same = [&](const Fault& known) { return known.finding.at == fault.finding.at; };
    if (std::ranges::none_of(graph.faults(), is_same)) stuck_.push_back(fault.finding.at);
  }
}

// Finds the divisor of a mean that is written as a sum over the samples. No demand would reveal it.
std::optional<SuspectConstant> RebatchTrial::find_divisor(const Origin& origin) const {
  if (!is_among(origin.op, "Div RealDiv Mul") || origin.inputs.size() != 2 ||
      origin.outputs.empty())
    return std::nullopt;
  const bool multiplies = origin.op == "Mul";
  const size_t input = multiplies && origin.inputs[0].is_constant() ? 0 : 1;
  const Value number = origin.inputs[input];
  const int64_t summed = batch_.count_summed_in(origin.inputs[1 - input]);
  if (summed == 0 || !number.is_constant() || number.rank() > 0) return std::nullopt;
  const std::optional<BatchPattern> pattern =
      sample_count_pattern(number.constant(), multiplies, summed, batch_.old_size());
  return pattern ? std::optional(SuspectConstant{origin.name, input, *pattern}) : std::nullopt;
}

bool RebatchTrial::runs_before(const std::string& first, const std::string& second) const {
  return origins_.contains(first) && origins_.contains(second) &&
         origins_.at(first) < origins_.at(second);
}

std::optional<BatchLayout> RebatchTrial::place_in_output(size_t index) const {
  return batch_.place_in(lowered_.outputs()[index].value);
}

Value RebatchTrial::value_of(const std::string& node, size_t input) const {
  const std::deque<Origin>& origins = lowered_.graph().origins();
  const std::span inputs = data_inputs(*sites_.at(node).node);
  if (const auto own = origins_.find(node);
      own != origins_.end() && origins[own->second].inputs.size() == inputs.size())
    return origins[own->second].inputs[input];
  const auto source = origins_.find(std::string(node_of(inputs[input])));
  const bool is_plain = source != origins_.end() && origins[source->second].outputs.size() == 1 &&
                        port_of(inputs[input]) == 0 &&
                        !origins[source->second].op.starts_with("Tensor");
  return is_plain ? origins[source->second].outputs[0] : Value();
}

bool RebatchTrial::may_hold_old_size(Value value) const {
  if (!value || value.is_opaque() || (!is_float(value.dtype()) && value.rank() <= 1)) return true;
  return std::ranges::any_of(value.shape(), [&](const Dim& size) {
    return batch_.at_old_size(size) % batch_.old_size() == 0 && !batch_.is_in(size);
  });
}

// The nodes that a tensor comes from, into and out of functions.
std::vector<std::string> RebatchTrial::sources_of(const std::string& tensor) const {
  std::string name(node_of(tensor));
  if (callers_.contains(name)) return {callers_.at(name)};
  std::vector<std::string> sources;
  if (!sites_.contains(name)) return sources;
  for (const std::string& callee : functions_of(*sites_.at(name).node)) {
    const auto function = std::ranges::find(draft_.functions, callee, &Function::name);
    if (function != draft_.functions.end() && port_of(tensor) < std::ssize(function->results))
      sources.push_back(function->results[port_of(tensor)].tensor);
  }
  sources.push_back(std::move(name));
  return sources;
}

std::vector<SuspectConstant> RebatchTrial::suspects_of(const std::string& node) const {
  if (divisors_.contains(node)) return {divisors_.at(node)};
  std::vector<SuspectConstant> found;
  if (!sites_.contains(node) ||
      (batch_.old_size() == 1 && is_among(sites_.at(node).node->op, kOpsWithKernels)))
    return found;
  std::set<std::string> seen;
  for (std::deque queue{node}; !queue.empty() && found.size() < kMostSuspects; queue.pop_front()) {
    const std::string& name = queue.front();
    if (!seen.insert(name).second) continue;
    const NodeDef& reader = *sites_.at(name).node;
    const std::span inputs = data_inputs(reader);
    // ReshapeEdit handles a Reshape whose input has the batch, so its sizes are not suspects.
    const bool is_settled =
        reader.op == "Reshape" && value_of(name, 0) && batch_.is_in(value_of(name, 0));
    for (size_t i = 0; i < (is_settled ? 1 : inputs.size()); ++i) {
      const Value value = value_of(name, i);
      if (!may_hold_old_size(value)) continue;
      const auto source = sites_.find(std::string(node_of(inputs[i])));
      if (value && value.is_constant() && source != sites_.end()) {
        for (BatchPattern& pattern : batch_patterns_of(value.constant(), batch_.old_size()))
          found.push_back({name, i, std::move(pattern), source->second.node->op != "Const"});
      }
      std::ranges::move(sources_of(inputs[i]), std::back_inserter(queue));
    }
  }
  return found;
}

// Tells `out` where to read the batch size. The model's inputs are out of reach inside a loop or a
// function, so there it is read from an operand of the stuck node.
bool RebatchTrial::bind_batch_size(Emitter& out, const std::string& node, const std::string& stuck,
                                   bool is_in_loop) const {
  const Function* function = sites_.at(node).function;
  if (!function && !is_in_loop) {
    const auto [input, axis] = axes_.front();
    out.bind_size(batch_.symbol(), lowered_.inputs()[input].value, axis, draft_.inputs[input].node);
    return true;
  }
  const std::span inputs = data_inputs(*sites_.at(stuck).node);
  for (size_t i = 0; sites_.at(stuck).function == function && i < inputs.size(); ++i) {
    const Value value = value_of(stuck, i);
    for (int axis = 0; value && !value.is_opaque() && axis < value.rank(); ++axis) {
      if (!batch_.is_equal_to(value.dim(axis))) continue;
      out.bind_size(batch_.symbol(), value, axis, inputs[i]);
      return true;
    }
  }
  return false;
}

std::unique_ptr<RebatchTrial> RebatchTrial::with_input(
    const std::string& node, size_t input, const std::string& stuck, bool needs_batch_size,
    FunctionRef<TensorRef(Emitter&)> emit) const {
  GraphDraft changed = draft_;
  const Function* function = sites_.at(node).function;
  Nodes& body = function
                    ? std::ranges::find(changed.functions, function->name, &Function::name)->nodes
                    : changed.nodes;
  const RunConditions run_conditions(body);
  std::string& tensor = std::ranges::find(body, node, &NodeDef::name)->inputs[input];

  Nodes added;
  const std::vector<std::string> waits = run_conditions.control_edges_for(tensor, changed, added);
  Emitter out(changed, added, node + '/');
  if (needs_batch_size && !bind_batch_size(out, node, stuck, run_conditions.is_in_loop(tensor)))
    return nullptr;
  tensor = emit(out).tensor;
  for (NodeDef& part : added) {
    if (part.inputs.empty()) part.inputs = waits;
    body.push_back(std::move(part));
  }
  changed.prune();
  try {
    return std::make_unique<RebatchTrial>(std::move(changed), axes_, batch_.old_size());
  } catch (const Error&) {
    return nullptr;  // the batch size was read from a node that depends on the constant
  }
}

std::unique_ptr<RebatchTrial> RebatchTrial::with_reshape_freed(const std::string& node) const {
  const auto found = reshape_edits_.find(node);
  if (found == reshape_edits_.end()) return nullptr;
  const ReshapeEdit& reshape_edit = found->second;
  return with_input(node, 1, node, reshape_edit.needs_batch_size(), [&](Emitter& out) {
    return reshape_edit.emit(out, sites_.at(node).node->inputs[1]);
  });
}

std::unique_ptr<RebatchTrial> RebatchTrial::with_freed(const SuspectConstant& suspect,
                                                       const std::string& stuck) const {
  return with_input(suspect.node, suspect.input, stuck, true,
                    [&](Emitter& out) { return suspect.pattern.emit(out, batch_); });
}

std::unique_ptr<RebatchTrial> RebatchTrial::with_loose_hints() const {
  GraphDraft changed = draft_;
  if (!loosen_shape_hints(changed, batch_.old_size())) return nullptr;
  return std::make_unique<RebatchTrial>(std::move(changed), axes_, batch_.old_size());
}

}  // namespace trueshape::converting
