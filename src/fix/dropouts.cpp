#include "convert/graph/draft.h"
#include "core/base/fail.h"
#include "core/base/word_list.h"
#include "fix/repairs.h"
#include "fix/scope.h"

namespace trueshape::fixing {
namespace {

// A rate is a constant, or one minus a constant, perhaps cast.
constexpr int kLongestWayToRate = 3;

// Whether `tensor` is the same in every run. A rate that is an input needs no repair, since the
// caller can feed zero.
bool is_fixed(const Scope& scope, const std::string& tensor, int steps = 0) {
  const NodeDef* node = scope.find(tensor);
  if (!node || steps > kLongestWayToRate) return false;
  return node->op == "Const" ||
         (is_among(node->op, "Cast Identity Sub") &&
          std::ranges::all_of(converting::data_inputs(*node), [&](const std::string& input) {
            return is_fixed(scope, input, steps + 1);
          }));
}

// Dropout is `random >= rate` or, in older graphs, `floor(keep + random)`.
bool draws_mask(const Scope& scope, const NodeDef& node) {
  const bool compares = node.op == "GreaterEqual";
  if (!compares && !is_among(node.op, "Add AddV2")) return false;
  return node.inputs.size() >= 2 && node.name.find("dropout") != std::string::npos &&
         node.name.find("random_uniform") == std::string::npos &&
         node.inputs[compares ? 0 : 1].find("random_uniform") != std::string::npos &&
         is_fixed(scope, node.inputs[compares ? 1 : 0]);
}

// Makes the dropout whose node names begin with `prefix` return its input unchanged.
bool bypass(const Scope& scope, const std::string& prefix) {
  const auto is_inside = [&](const std::string& name) { return name.starts_with(prefix); };
  std::string given;
  std::string last;
  for (const NodeDef& node : *scope.nodes) {
    if (is_inside(node.name)) {
      const bool scales = is_among(node.op, "Mul RealDiv") && !node.inputs.empty();
      if (scales && !is_inside(node.inputs.front())) given = node.inputs.front();
    } else if (std::ranges::count(scope.needed, node.name) > 0) {
      for (const std::string& input : converting::data_inputs(node)) {
        if (is_inside(input)) last = converting::node_of(input);
      }
    }
  }
  if (given.empty() || !scope.find(last) || !scope.find(last)->find("T")) return false;
  scope.make_identity(last, given);
  return true;
}

}  // namespace

void repair_dropouts(ModelFile& model, const FixOptions& options, Changes& changes) {
  int64_t count = 0;
  for (const Scope& scope : needed_scopes(model, options)) {
    for (const NodeDef& node : *scope.nodes) {
      if (!draws_mask(scope, node) || std::ranges::count(scope.needed, node.name) == 0) continue;
      count += bypass(scope, node.name.substr(0, node.name.rfind('/') + 1)) ? 1 : 0;
    }
  }
  if (count > 0) changes.push_back({fmt::format("removed {}", count_of(count, "dropout")), true});
}

}  // namespace trueshape::fixing
