#include "base/fail.h"
#include "targets/judge.h"

namespace trueshape::targets {
namespace {

// TensorFlow.js has only types of four bytes, apart from bool.
constexpr double kMbPerElement = 4.0 / (1 << 20);

struct Room {
  int64_t elements;
  std::string_view holder;
};

// The most that the best devices give one tensor.
Room room_on(Target target) {
  if (target == Target::kTfjsCpu) return {int64_t{1} << 32, "a typed array"};
  if (target == Target::kTfjsWasm) return {int64_t{1} << 30, "WebAssembly's 4 GB of memory"};
  if (target == Target::kTfjsWebgpu) return {int64_t{1} << 30, "a buffer of 4 GB"};
  return {int64_t{16384} * 16384 * 4, "a texture of 16384 x 16384"};
}

// Free sizes count as 1, so this is the least that it can be.
int64_t fewest_elements(Value value) {
  int64_t count = 1;
  if (!value || value.is_opaque()) return 0;
  for (const Dim& size : value.shape()) count *= size.is_constant() ? size.value() : 1;
  return count;
}

// The weights, and the most that the layers or nodes hold at once if each is dropped after its last
// use.
int64_t peak_elements(const Graph& graph) {
  const std::deque<Origin>& origins = graph.origins();
  std::map<int, std::pair<Value, size_t>> last_uses;
  for (size_t id = 0; id < origins.size(); ++id) {
    for (const Values* values : {&origins[id].inputs, &origins[id].outputs}) {
      for (const Value value : *values) {
        if (value && !value.is_constant()) last_uses[value.id()] = {value, id};
      }
    }
  }
  std::vector<int64_t> changes(origins.size() + 1);
  for (const auto& [id, use] : last_uses) {
    changes[use.first.node().origin] += fewest_elements(use.first);
    changes[use.second + 1] -= fewest_elements(use.first);
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  int64_t peak = std::ranges::max(changes);
  for (const Variable& variable : graph.variables()) peak += variable.initial.size();
  return peak;
}

}  // namespace

Findings judge_memory(const Program& program, Target target) {
  const Room room = room_on(target);
  for (const Origin& origin : program.graph().origins()) {
    for (const Value output : origin.outputs) {
      if (fewest_elements(output) <= room.elements) continue;
      return {fault_at(Code::kTargetMemory, origin.name, origin.op,
                       fmt::format("its output {} does not fit {}", output.shape(), room.holder),
                       "run the model on smaller tiles or batches")};
    }
  }
  const bool is_exact = std::ranges::all_of(program.inputs(), [](const Input& input) {
    return !input.value.is_opaque() && static_extents(input.value.shape());
  });
  const double megabytes = peak_elements(program.graph()) * kMbPerElement;
  return {{.code = Code::kTargetMemory,
           .severity = Severity::kNote,
           .message = fmt::format("tensors and weights take {} {:.0f} {} at the peak",
                                  is_exact ? "about" : "at least",
                                  std::ceil(megabytes < 10 ? megabytes * 1024 : megabytes),
                                  megabytes < 10 ? "kB" : "MB"),
           .help = is_exact
                       ? ""
                       : "limits that depend on free sizes are checked only with --shape or data"}};
}

}  // namespace trueshape::targets
