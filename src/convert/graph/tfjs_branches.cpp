#include "convert/graph/tfjs_branches.h"

#include "convert/graph/freeze.h"
#include "convert/graph/package.h"
#include "convert/graph/run_conditions.h"
#include "core/base/elements.h"
#include "core/base/places.h"
#include "core/base/suggest.h"
#include "core/base/word_list.h"

namespace trueshape::converting {
namespace {

// These ops take a list of tensors. TensorFlow.js wrongly adds their control inputs to that list,
// unless the control input is a NoOp.
constexpr std::string_view kListTakers =
    "AddN Concat Einsum IdentityN If Pack ShapeN StatelessIf StatelessWhile While _FusedConv2D "
    "_FusedMatMul FusedDepthwiseConv2dNative";

std::string frame_of(const NodeDef& entry) { return text_of(entry, "frame_name", ""); }

bool is_invariant_entry(const NodeDef& node) {
  return node.op == "Enter" && node.find("is_constant") != nullptr &&
         node.find("is_constant")->flag();
}

class BranchRewriter {
 public:
  BranchRewriter(GraphDraft& draft, const Nodes& body) : draft_(draft), run_conditions_(body) {
    for (const NodeDef& node : body) {
      if (is_invariant_entry(node)) invariants_[frame_of(node)].push_back(&node);
      if (!run_conditions_.starts_iteration(node)) continue;
      for (const std::string& input : node.inputs) {
        const NodeDef* entry = run_conditions_.source_of(input);
        if (entry && entry->op == "Enter") iterations_.try_emplace(frame_of(*entry), node.name);
      }
    }
  }

  NodeDef mend(NodeDef node) {
    if (node.op == "Const") return node;
    std::vector<std::string> waits = control_edges_of(node);
    wait_for_rounds(node, waits);
    if (node.op == "Enter" && !is_invariant_entry(node)) wait_for_invariants(node, waits);
    std::ranges::sort(waits);
    waits.erase(std::ranges::unique(waits).begin(), waits.end());
    node.inputs.resize(data_inputs(node).size());
    if (node.op == "Merge") waits.clear();  // a Merge would output one as its data

    RunConditionSet passed;
    for (const std::string& input : node.inputs) {
      if (node.op != "Merge" && !is_constant(input)) passed.merge(run_conditions_.of(input));
    }
    for (std::string& input : node.inputs) {
      if (!is_constant(input) || std::ranges::includes(passed, run_conditions_.of(input))) continue;
      if (node.op != "Merge") passed.merge(run_conditions_.of(input));
      const NodeDef& constant = *run_conditions_.source_of(input);
      input = add_run_condition(input, constant.find("dtype"), control_edges_of(constant));
    }

    if (waits.empty()) return node;
    if (node.op == "ConcatV2") {  // TensorFlow.js would read a control input as the axis
      node.inputs.at(0) = add_run_condition(node.inputs.at(0), node.find("T"), std::move(waits));
    } else if (is_among(node.op, kListTakers)) {
      added.push_back({draft_.claim(node.name + "/ready"), "NoOp", std::move(waits)});
      node.inputs.push_back('^' + added.back().name);
    } else {
      node.inputs.insert(node.inputs.end(), waits.begin(), waits.end());
    }
    return node;
  }

  Nodes added;

 private:
  bool is_constant(const std::string& input) const {
    return run_conditions_.source_of(input) != nullptr &&
           run_conditions_.source_of(input)->op == "Const";
  }

  // TensorFlow.js provides a loop's invariant inputs only once, in the first iteration. So a node
  // that reads nothing else needs a control edge that fires in each iteration.
  void wait_for_rounds(const NodeDef& node, std::vector<std::string>& waits) const {
    RunConditionSet run_conditions;
    for (const std::string& input : node.inputs) run_conditions.merge(run_conditions_.of(input));
    for (const RunCondition& run_condition : run_conditions) {
      if (run_condition.kind == RunCondition::Kind::kFrame &&
          iterations_.contains(run_condition.name) &&
          !run_conditions.contains({RunCondition::Kind::kIteration, run_condition.name}))
        waits.push_back('^' + iterations_.at(run_condition.name));
    }
  }

  // For the same reason, no variable may enter the loop before all the invariant inputs have.
  void wait_for_invariants(const NodeDef& entry, std::vector<std::string>& waits) {
    for (const NodeDef* invariant : invariants_[frame_of(entry)]) {
      wait_for_rounds(*invariant, waits);
      std::ranges::move(control_edges_of(*invariant), std::back_inserter(waits));
      const std::string& tensor = invariant->inputs.at(0);
      const NodeDef* source = run_conditions_.source_of(tensor);
      if (!source || is_among(source->op, "Const Placeholder")) continue;
      if (run_conditions_.of(tensor).empty()) waits.push_back('^' + source->name);
      std::ranges::move(run_conditions_.control_edges_for(tensor, draft_, added),
                        std::back_inserter(waits));
    }
  }

  // The node's control edges. An edge from a Switch is replaced with edges from the Switch's
  // inputs, since in TensorFlow it fires whichever side is taken.
  std::vector<std::string> control_edges_of(const NodeDef& node) {
    std::vector<std::string> waits;
    for (const std::string& wait : std::span(node.inputs).subspan(data_inputs(node).size())) {
      const NodeDef* source = run_conditions_.source_of(wait);
      if (!source || source->op != "Switch") {
        waits.push_back(wait);
        continue;
      }
      for (const std::string& input : data_inputs(*source))
        std::ranges::move(run_conditions_.control_edges_for(input, draft_, added),
                          std::back_inserter(waits));
    }
    return waits;
  }

  std::string add_run_condition(const std::string& tensor, const Attribute* type,
                                std::vector<std::string> waits) {
    waits.insert(waits.begin(), tensor);
    NodeDef run_condition{draft_.claim(fmt::format("{}/gate", node_of(tensor))), "Identity",
                          std::move(waits)};
    if (type) run_condition.attributes["T"] = *type;
    return added.emplace_back(std::move(run_condition)).name;
  }

  GraphDraft& draft_;
  RunConditions run_conditions_;
  // By the name of each loop: one of its Merges, and the Enters of what it reads from outside.
  std::map<std::string, std::string> iterations_;
  std::map<std::string, std::vector<const NodeDef*>> invariants_;
};

class BranchChecker {
 public:
  BranchChecker(const Nodes& body, const Program& lowered)
      : meant_(body), taken_(body, Consumer::kTfjs) {
    for (const Origin& origin : lowered.graph().origins()) origins_[origin.name] = &origin;
  }

  std::optional<Finding> check(const NodeDef& node) const {
    if (node.op == "Merge" && !meant_.starts_iteration(node)) return check_merge(node);
    const RunConditionSet lost = lost_by(node.name);
    const bool is_run_once = std::ranges::any_of(lost, [&](const RunCondition& run_condition) {
      return run_condition.kind == RunCondition::Kind::kIteration &&
             taken_.of(node.name).contains({RunCondition::Kind::kFrame, run_condition.name});
    });
    if (!is_run_once && (node.op != "NextIteration" || lost.empty())) return std::nullopt;
    return fault(node, node.name, "so this does not run once in each round of its loop");
  }

 private:
  std::optional<Finding> check_merge(const NodeDef& merge) const {
    const auto origin = origins_.find(merge.name);
    // A Merge that is never reached can do harm only through another Merge.
    if (origin == origins_.end()) return std::nullopt;
    const Values& outputs = origin->second->outputs;
    const bool is_decided = outputs.size() == 2 && outputs[1].is_constant();
    const std::span inputs = data_inputs(merge);
    for (int64_t i = 0; i < std::ssize(inputs); ++i) {
      if (is_decided && load<int64_t>(outputs[1].constant()) == i) continue;
      if (!std::ranges::includes(meant_.of(merge.name), lost_by(inputs[i])))
        return fault(merge, inputs[i],
                     "so it gives that branch's result whichever branch is taken");
    }
    return std::nullopt;
  }

  RunConditionSet lost_by(const std::string& input) const {
    RunConditionSet lost = meant_.of(input);
    for (const RunCondition& run_condition : taken_.of(input)) lost.erase(run_condition);
    return lost;
  }

  // The constant through which `input` has lost a run condition.
  const NodeDef& culprit_of(const std::string& input) const {
    const NodeDef* node = meant_.source_of(input);
    while (node->op != "Const") {
      const auto earlier = std::ranges::find_if(node->inputs, [&](const std::string& each) {
        return !lost_by(each).empty() && meant_.source_of(each) < node;
      });
      if (earlier == node->inputs.end()) break;
      node = meant_.source_of(*earlier);
    }
    return *node;
  }

  Finding fault(const NodeDef& node, const std::string& input, std::string_view harm) const {
    const std::string& culprit = culprit_of(input).name;
    return at_layer(
        node.name, node.op,
        {
            .code = Code::kTargetConfig,
            .message = fmt::format("TensorFlow.js ignores what `{}` waits for, {}", culprit, harm),
            .cause = culprit,
            .suggestions = {certain(suggest("{} writes a form that it computes rightly",
                                            action::Convert{Format::kTfjsGraphModel}))},
        });
  }

  RunConditions meant_;
  RunConditions taken_;
  std::unordered_map<std::string, const Origin*> origins_;
};

}  // namespace

void keep_nodes_in_their_branches(GraphDraft& draft) {
  draft.for_each_body([&](Nodes& body, const std::set<std::string>&) {
    BranchRewriter keeper(draft, body);
    Nodes mended;
    for (const NodeDef& node : body) mended.push_back(keeper.mend(node));
    std::ranges::move(keeper.added, std::back_inserter(mended));
    body = std::move(mended);
  });
  draft.prune();
}

std::vector<Finding> find_misread_branches(const tensorflow::Document& document,
                                           const Program& program) {
  bool has_switch = false;
  for_each_node(document.meta_graphs.front().graph,
                [&](const NodeDef& node) { has_switch |= node.op == "Switch"; });
  if (document.packaging != tensorflow::Packaging::kTfjs || !has_switch) return {};

  GraphDraft draft = freeze(document, program, Consumer::kTfjs, false);
  const Program lowered = lower_draft(draft);
  std::vector<Finding> findings;
  std::set<std::string> culprits;
  draft.for_each_body([&](const Nodes& body, const std::set<std::string>&) {
    const BranchChecker checker(body, lowered);
    for (const NodeDef& node : body) {
      const std::optional<Finding> finding = checker.check(node);
      if (finding && culprits.insert(finding->cause).second) findings.push_back(*finding);
    }
  });
  return findings;
}

}  // namespace trueshape::converting
