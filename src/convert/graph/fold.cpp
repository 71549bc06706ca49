#include "convert/graph/package.h"
#include "convert/graph/passes.h"
#include "convert/graph/run_conditions.h"
#include "core/base/elements.h"
#include "core/base/word_list.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::converting {
namespace {

// A folded constant may have this many elements, or as many as its inputs if that is more.
constexpr int64_t kFreeElements = 1 << 16;

int64_t static_size(Value value) {
  const Dim size = value.is_opaque() ? Dim() : product(value.shape());
  return size.is_constant() ? size.value() : 0;
}

// The tensors of a draft that are the same in every run.
class Constants {
 public:
  explicit Constants(const GraphDraft& draft) : lowered_(lower_draft(draft)) {
    for (const Origin& origin : lowered_.graph().origins()) {
      // Other ops may output lists and handles, which origins omit, so the ports would be wrong.
      if (!tensorflow::op_table().find(origin.op) && !is_among(origin.op, "Const Identity"))
        continue;
      int64_t budget = 0;
      for (const Value input : origin.inputs)
        budget += input.is_constant() ? static_size(input) : 0;
      for (int port = 0; port < std::ssize(origin.outputs); ++port) {
        const Value output = origin.outputs[port];
        if (!output || !output.is_constant() ||
            static_size(output) > std::max(budget, kFreeElements))
          continue;
        values_[tensor_of(origin.name, port)] = output;
      }
    }
  }

  // Null if the tensor is not constant.
  Value find(const std::string& tensor) const {
    const auto found = values_.find(tensor);
    return found == values_.end() ? Value() : found->second;
  }

 private:
  Program lowered_;
  std::unordered_map<std::string, Value> values_;
};

// For each Switch with a constant predicate, drops the side that is never taken, up to its Merge.
void take_sure_branches(Nodes& nodes, const Constants& constants) {
  std::set<std::string, std::less<>> dead;  // nodes, and the tensors of Switches
  Redirections taken;
  const auto is_dead = [&](const std::string& input) {
    return dead.contains(node_of(input)) ||
           (!is_control(input) &&
            dead.contains(fmt::format("{}:{}", node_of(input), port_of(input))));
  };
  for (NodeDef& node : nodes) {
    if (node.op == "Merge" && !std::ranges::all_of(data_inputs(node), is_dead)) {
      if (std::erase_if(node.inputs, is_dead) == 0) continue;
      node.attributes["N"] = std::ssize(data_inputs(node));
      if (data_inputs(node).size() == 1) taken[node.name] = node.inputs[0];
    } else if (std::ranges::any_of(node.inputs, is_dead)) {
      dead.insert(node.name);
    } else if (const Value choice =
                   node.op == "Switch" ? constants.find(node.inputs.at(1)) : Value()) {
      const int port = load<int64_t>(choice.constant()) != 0 ? 1 : 0;
      dead.insert(fmt::format("{}:{}", node.name, 1 - port));
      taken[tensor_of(node.name, port)] = node.inputs[0];
    }
  }
  redirect(nodes, taken);
}

}  // namespace

void fold_constants(GraphDraft& draft) {
  const Constants constants(draft);
  take_sure_branches(draft.nodes, constants);
  draft.prune();

  // Inside a branch or a loop, an edge also decides whether a node runs, so it must not be folded.
  const RunConditions run_conditions(draft.nodes);
  Nodes folded;
  std::unordered_map<std::string, std::string> names;
  std::set<std::string, std::less<>> needed;
  for (const Endpoint& output : draft.outputs) needed.insert(output.node);
  // From the last node back, so that only what is read gets computed.
  for (NodeDef& node : draft.nodes | std::views::reverse) {
    if (!needed.contains(node.name) && run_conditions.of(node.name).empty()) continue;
    std::erase_if(node.inputs, [&](const std::string& input) {
      const NodeDef& source = *run_conditions.source_of(input);
      return is_control(input) && run_conditions.of(input).empty() &&
             !is_among(source.op, "Assert CheckNumerics If") &&
             !source.op.starts_with("TensorArray");
    });
    for (std::string& input : node.inputs) {
      const Value value = constants.find(input);
      if (value && run_conditions.source_of(input)->op != "Const" &&
          run_conditions.of(input).empty()) {
        std::string& name = names[input];
        if (name.empty())
          name = draft.add_constant(folded, input + "/folded", StoredTensor(value.constant()));
        input = name;
      }
      needed.emplace(node_of(input));
    }
  }
  std::ranges::move(folded, std::back_inserter(draft.nodes));
  draft.prune();
}

void drop_identities(GraphDraft& draft) {
  draft.for_each_body([](Nodes& body, const std::set<std::string>& roots) {
    std::set<std::string, std::less<>> kept(roots.begin(), roots.end());
    for (const NodeDef& node : body) {
      for (const std::string& input : node.inputs) {
        if (is_control(input)) kept.emplace(node_of(input));
      }
    }
    Redirections skipped;
    for (const NodeDef& node : body) {
      if (!is_among(node.op, "Identity IdentityN StopGradient Snapshot") ||
          kept.contains(node.name) || data_inputs(node).size() < node.inputs.size()) {
        continue;
      }
      for (int port = 0; port < std::ssize(node.inputs); ++port) {
        skipped[tensor_of(node.name, port)] = node.inputs[port];
      }
    }
    redirect(body, skipped);
  });
  draft.prune();
}

}  // namespace trueshape::converting
