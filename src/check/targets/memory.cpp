#include "check/targets/checks.h"
#include "core/base/fail.h"
#include "core/ir/rewrite.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"

namespace trueshape::targets {
namespace {

// TensorFlow.js has only types of four bytes, apart from bool.
constexpr double kMbPerElement = 4.0 / (1 << 20);

constexpr const char* kSmallerTiles = "run the model on smaller tiles or batches";
constexpr const char* kOtherBackEnd = "use another back end";

struct TensorLimit {
  int64_t elements;
  std::string_view holder;
};

// The most elements that one tensor can have. For WebGPU, this is the default limit that every
// device offers. WebGL guarantees very little, so the limit of the best devices is used.
TensorLimit tensor_limit_on(Target target) {
  if (target == Target::kTfjsCpu) return {int64_t{1} << 32, "a typed array"};
  if (target == Target::kTfjsWasm) return {int64_t{1} << 30, "WebAssembly's 4 GB of memory"};
  if (target == Target::kTfjsWebgpu) return {int64_t{1} << 25, "the 128 MB that WebGPU can bind"};
  return {int64_t{16384} * 16384 * 4, "a texture of 16384 x 16384"};
}

// A lower bound on the number of elements, with each free size counted as 1.
int64_t fewest_elements(Value value) {
  int64_t count = 1;
  if (!value || value.is_opaque()) return 0;
  for (const Dim& size : value.shape()) count *= size.is_constant() ? size.value() : 1;
  return count;
}

// Estimates the peak element count: the weights, plus the most activations that are live at once if
// each is freed after its last use.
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

std::optional<Finding> find_oversized_tensor(const Graph& graph, const TensorLimit& tensor_limit,
                                             SizeLimits& limits) {
  for (const Variable& variable : graph.variables()) {
    if (!variable.initial || variable.initial.size() <= tensor_limit.elements) continue;
    const Origin& origin = graph.origins()[variable.origin];
    return fault_at(Code::kTargetMemory, origin.name, origin.op,
                    fmt::format("the weight `{}` of {} does not fit {}", variable.key,
                                variable.initial.extents(), tensor_limit.holder),
                    kOtherBackEnd);
  }
  for (const Origin& origin : graph.origins()) {
    for (const Value output : origin.outputs) {
      if (!output || output.is_opaque() || limits.admits(output.shape(), tensor_limit.elements))
        continue;
      Finding finding = fault_at(
          Code::kTargetMemory, origin.name, origin.op,
          fmt::format("its output {} does not fit {}", output.shape(), tensor_limit.holder),
          output.is_constant() ? kOtherBackEnd : kSmallerTiles);
      finding.arguments.push_back({"found", reported(output.shape())});
      finding.arguments.push_back({"most_elements", tensor_limit.elements});
      return finding;
    }
  }
  return std::nullopt;
}

// TensorFlow.js gives a workgroup 32 rows of one matrix product, or 32 pixels of one image.
// WebGPU's default limits allow 65535 workgroups along the rows, and as many along the batch.
std::optional<Finding> find_oversized_dispatch(const Graph& graph, SizeLimits& limits) {
  constexpr int64_t kMostWorkgroups = 65535;
  constexpr int64_t kRowsOfWorkgroup = 32;
  std::optional<Finding> finding;
  for_each_node(graph.main(), [&](Node& node) {
    const auto* conv = node.as<ops::Conv>();
    const bool is_image = (conv && conv->groups == 1 && conv->windows.size() <= 2) ||
                          node.as<ops::ConvTranspose>() != nullptr;
    if (finding || (!is_image && !node.as<ops::MatMul>()) || node.output().is_constant()) return;
    const Shape& shape = node.output().shape();
    const auto first_row = is_image                    ? shape.begin() + 1
                           : node.inputs[1].rank() > 2 ? shape.end() - 2
                                                       : shape.begin();
    if (limits.admits({shape.begin(), first_row}, kMostWorkgroups) &&
        limits.admits({first_row, shape.end() - 1}, kMostWorkgroups * kRowsOfWorkgroup)) {
      return;
    }
    const Origin& origin = graph.origins()[node.origin];
    finding = fault_at(Code::kTargetMemory, origin.name, origin.op,
                       fmt::format("computing {} takes more than WebGPU's {} workgroups in a line",
                                   shape, kMostWorkgroups),
                       kSmallerTiles);
  });
  return finding;
}

}  // namespace

Findings check_memory(const Program& program, Target target, SizeLimits& limits) {
  const TensorLimit tensor_limit = tensor_limit_on(target);
  std::optional<Finding> excess = find_oversized_tensor(program.graph(), tensor_limit, limits);
  if (!excess && target == Target::kTfjsWebgpu) {
    excess = find_oversized_dispatch(program.graph(), limits);
  }
  if (excess) return {*excess};
  const bool is_exact = std::ranges::all_of(program.inputs(), [](const Input& input) {
    return !input.value.is_opaque() && static_extents(input.value.shape());
  });
  const int64_t peak = peak_elements(program.graph());
  const double megabytes = peak * kMbPerElement;
  Finding note{.code = Code::kTargetMemory,
               .severity = Severity::kNote,
               .message = fmt::format("tensors and weights take {} {:.0f} {} at the peak",
                                      is_exact ? "about" : "at least",
                                      std::ceil(megabytes < 10 ? megabytes * 1024 : megabytes),
                                      megabytes < 10 ? "kB" : "MB"),
               .arguments = {{"megabytes", megabytes}}};
  // In WebAssembly, all tensors share one memory. The peak is an estimate, so this only warns.
  if (target == Target::kTfjsWasm && peak > tensor_limit.elements) {
    note.severity = Severity::kWarning;
    note.message += fmt::format(", which is more than {}", tensor_limit.holder);
    note.help = kSmallerTiles;
  }
  return {note};
}

}  // namespace trueshape::targets
