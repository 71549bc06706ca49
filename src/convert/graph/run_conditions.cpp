#include "convert/graph/run_conditions.h"

#include <algorithm>

#include "core/base/word_list.h"

namespace trueshape::converting {
namespace {

bool runs(const NodeDef* node, std::string_view ops) {
  return node != nullptr && is_among(node->op, ops);
}

bool is_switch(const NodeDef* node) {
  return runs(node, "Switch _SwitchN") && data_inputs(*node).size() == 2;
}

// An edge is kept even if only TensorFlow.js needs it.
void drop_redundant_control_edges_of(NodeDef& node, const RunConditions& run_conditions,
                                     const RunConditions& in_tfjs) {
  const auto first = std::ranges::find_if(node.inputs, is_control);
  std::vector<std::string> waits(first, node.inputs.end());
  if (waits.empty()) return;
  node.inputs.erase(first, node.inputs.end());
  RunConditionSet passed;
  for (const std::string& input : node.inputs) passed.merge(in_tfjs.of(input));
  // Prefer edges from an Identity, such as a branch's pivot, since they retain the fewest nodes.
  std::ranges::stable_partition(waits, [&](const std::string& wait) {
    return runs(run_conditions.source_of(wait), "Identity");
  });
  for (std::string& wait : waits) {
    const NodeDef* source = run_conditions.source_of(wait);
    const size_t earlier = passed.size();
    passed.merge(run_conditions.of(wait));
    if (passed.size() > earlier || (source && source->op.starts_with("TensorArray")))
      node.inputs.push_back(std::move(wait));
  }
}

}  // namespace

RunConditions::RunConditions(const Nodes& body, Consumer rules)
    : body_(body), rules_(rules), positions_(positions_of(body)), run_conditions_(body.size()) {
  for (size_t i = 0; i < body.size(); ++i) run_conditions_[i] = derive(body[i]);
}

const NodeDef* RunConditions::source_of(std::string_view input) const {
  const auto found = positions_.find(std::string(node_of(input)));
  return found == positions_.end() ? nullptr : &body_[found->second];
}

RunConditionSet RunConditions::of(std::string_view input) const {
  const NodeDef* source = source_of(input);
  if (!source) return {};
  RunConditionSet run_conditions = run_conditions_[source - body_.data()];
  if (!is_switch(source) || (is_control(input) && rules_ == Consumer::kTensorFlow))
    return run_conditions;
  std::string_view predicate = source->inputs[1];
  // Sources come earlier in the body, which ends the walk even in a graph with a cycle.
  for (const NodeDef* maker = source_of(predicate);
       runs(maker, "Identity") && maker < source && !maker->inputs.empty();
       maker = source_of(predicate)) {
    source = maker;
    predicate = maker->inputs[0];
  }
  run_conditions.insert({RunCondition::Kind::kSide, std::string(predicate), port_of(input)});
  return run_conditions;
}

RunConditionSet RunConditions::of_all(std::span<const std::string> inputs) const {
  RunConditionSet run_conditions;
  for (const std::string& input : inputs) run_conditions.merge(of(input));
  return run_conditions;
}

bool RunConditions::is_in_loop(std::string_view input) const {
  return std::ranges::count(of(input), RunCondition::Kind::kFrame, &RunCondition::kind) > 0;
}

bool RunConditions::starts_iteration(const NodeDef& node) const {
  return node.op == "Merge" && std::ranges::any_of(node.inputs, [&](const std::string& input) {
           return runs(source_of(input), "NextIteration");
         });
}

// Finds the loop's Enter by walking back along Enter -> Merge -> Switch -> Exit.
const NodeDef* RunConditions::entry_before(const NodeDef& node) const {
  const NodeDef* reader = &node;
  while (reader && reader->op != "Enter") {
    const auto earlier = std::ranges::find_if(reader->inputs, [&](const std::string& input) {
      return source_of(input) != nullptr && source_of(input) < reader;
    });
    reader = earlier == reader->inputs.end() ? nullptr : source_of(*earlier);
  }
  return reader;
}

RunConditionSet RunConditions::derive(const NodeDef& node) const {
  if (node.op == "Const" && rules_ == Consumer::kTfjs) return {};
  const NodeDef* entry = node.op == "Exit" || starts_iteration(node) ? entry_before(node) : nullptr;
  if (entry && node.op == "Exit") return of_all(entry->inputs);
  if (entry) {
    RunConditionSet run_conditions = of(entry->name);
    run_conditions.insert({RunCondition::Kind::kIteration, text_of(*entry, "frame_name", "")});
    return run_conditions;
  }
  RunConditionSet run_conditions = of_all(node.inputs);
  if (node.op == "Enter")
    run_conditions.insert({RunCondition::Kind::kFrame, text_of(node, "frame_name", "")});
  if (node.op != "Merge") return run_conditions;
  for (const std::string& input : data_inputs(node))
    std::erase_if(run_conditions, [own = of(input)](const RunCondition& run_condition) {
      return !own.contains(run_condition);
    });
  return run_conditions;
}

std::vector<std::string> RunConditions::control_edges_for(const std::string& tensor,
                                                          GraphDraft& draft, Nodes& added) const {
  if (of(tensor).empty()) return {};
  const NodeDef& source = *source_of(tensor);
  if (source.op == "Const") return source.inputs;
  if (!is_switch(&source)) return {'^' + source.name};
  // A control edge cannot name one side of a Switch.
  NodeDef pivot{draft.claim(source.name + "/pivot"), "Identity", {tensor}};
  if (const Attribute* type = source.find("T")) pivot.attributes["T"] = *type;
  return {'^' + added.emplace_back(std::move(pivot)).name};
}

void drop_redundant_control_edges(GraphDraft& draft) {
  draft.for_each_body([](Nodes& body, const std::set<std::string>&) {
    const RunConditions run_conditions(body);
    const RunConditions in_tfjs(body, Consumer::kTfjs);
    for (NodeDef& node : body) drop_redundant_control_edges_of(node, run_conditions, in_tfjs);
  });
  draft.prune();
}

}  // namespace trueshape::converting
