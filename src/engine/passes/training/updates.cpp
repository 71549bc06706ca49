#include <algorithm>
#include <map>

#include "core/base/tensor_access.h"
#include "core/ops/array/movement.h"
#include "core/ops/control/state.h"
#include "engine/passes/matching.h"
#include "engine/passes/training/training.h"

namespace trueshape::passes {
namespace {

// A tuned op fused with the WriteVariable of its result. It overwrites the variable, which is one
// of its inputs, unless something still holds the old value.
struct Update final : Op {
  Update(TunedOp inner, VariableId id, int input) : inner(std::move(inner)), id(id), input(input) {}

  std::string_view name() const override { return "Update"; }
  Types infer(Graph&, Inputs) const override { return {inner.type}; }
  Purity purity() const override { return Purity::kEffect; }
  Storage storage() const override { return Storage::kProvided; }
  double flops(const Evaluation& call) const override { return inner.flops(call); }

  void evaluate(Evaluation& call) const override {
    Tensor& variable = *call.environment().variables[id];
    TensorAccess::release(variable);
    try {
      call.output() = call.take_input(input);
    } catch (...) {
      TensorAccess::share(variable, call.input(input));
      throw;
    }
    TensorAccess::share(variable, call.output());
    inner.evaluate(call);
  }

  TunedOp inner;
  VariableId id;
  int input;
};

Value without_views(Value x) {
  while (made_by<ops::Reshape>(x)) x = x.node().inputs[0];
  return x;
}

class Updater {
 public:
  // Returns whether the node is no longer needed.
  bool visit(Node& node) {
    positions_[&node] = ++position_;
    if (const auto* read = node.as<ops::ReadVariable>()) last_access_[read->id] = position_;
    if (const auto* write = node.as<ops::WriteVariable>()) {
      const bool is_absorbed = absorb(without_views(node.inputs[0]).node(), write->id);
      last_access_[write->id] = position_;
      return is_absorbed;
    }
    // No write may move ahead of an effect or of control flow, since those may end the run.
    if (node.op->purity() == Op::Purity::kEffect || !node.blocks.empty()) barrier_ = position_;
    return false;
  }

 private:
  // This moves the write up to `source`, so no node between the two may access the variable.
  bool absorb(Node& source, VariableId id) {
    const auto* tuned = source.as<TunedOp>();
    if (tuned == nullptr || positions_[&source] <= std::max(barrier_, last_access_[id]))
      return false;
    for (int i = 0; i < std::ssize(source.inputs); ++i) {
      const Node& origin = without_views(source.inputs[i]).node();
      const auto* read = origin.as<ops::ReadVariable>();
      if (read == nullptr || read->id != id || !tuned->may_overwrite(i) ||
          source.inputs[i].shape() != source.output().shape())
        continue;
      source.op = std::make_shared<Update>(*tuned, id, i);
      return true;
    }
    return false;
  }

  int position_ = 0;
  int barrier_ = 0;
  std::map<const Node*, int> positions_;
  std::map<VariableId, int> last_access_;
};

void update_block(Block& block) {
  Updater updater;
  for (Node*& node : block.nodes) {
    for (Block& inner : node->blocks) update_block(inner);
    if (updater.visit(*node)) node = nullptr;
  }
  std::erase(block.nodes, nullptr);
}

}  // namespace

void update_in_place(Graph& graph) {
  if (std::ranges::any_of(graph.variables(), &Variable::changes)) update_block(graph.main());
}

}  // namespace trueshape::passes
